// For each class, the attributes that best tell it from the others.
// They are ranked by the share of the class that has them, less the share of the others that does.
// :param per_class => 3
MATCH (o:Object {lattice: $lattice, synthetic: false})
WHERE o.class IS NOT NULL
WITH o.class AS class, count(*) AS members
WITH collect({class: class, members: members}) AS classes, sum(members) AS total
UNWIND classes AS one
WITH total, one.class AS class, one.members AS members
WHERE members < total
MATCH (o:Object {lattice: $lattice, synthetic: false, class: class})-[:HAS]->(a)
WITH total, class, members, a.name AS attribute, count(*) AS within
WITH total, attribute, sum(within) AS held,
     collect({class: class, members: members, within: within}) AS counts
UNWIND counts AS one
WITH one.class AS class, attribute, toFloat(one.within) / one.members AS inside,
     toFloat(held - one.within) / (total - one.members) AS outside
WHERE inside > outside
WITH class, attribute, inside, outside
ORDER BY inside - outside DESC, attribute
WITH class, collect({attribute: attribute, inside: inside, outside: outside}) AS ranked
UNWIND ranked[..$per_class] AS best
RETURN class, best.attribute AS attribute, best.inside AS inside, best.outside AS outside
ORDER BY class, inside - outside DESC, attribute
