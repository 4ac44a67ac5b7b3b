// The pairs of classes whose objects have the most alike attributes.
// `overlap` is the weighted Jaccard index of their shares of each attribute: 1 if all are equal.
// :param limit => 20
MATCH (o:Object {lattice: $lattice, synthetic: false})
WHERE o.class IS NOT NULL
WITH o.class AS class, count(*) AS members, sum(COUNT { (o)-[:HAS]->() }) AS crosses
MATCH (o:Object {lattice: $lattice, synthetic: false, class: class})-[:HAS]->(a)
WITH class, members, crosses, a.name AS attribute, count(*) AS holders
WITH attribute,
     collect({class: class, share: toFloat(holders) / members, sum: toFloat(crosses) / members})
     AS shares
UNWIND shares AS one
UNWIND shares AS other
WITH one, other, CASE WHEN one.share < other.share THEN one.share ELSE other.share END AS least
WHERE one.class < other.class
WITH one.class AS first, other.class AS second, one.sum + other.sum AS both, sum(least) AS common
RETURN first, second, round(common / (both - common), 6) AS overlap
ORDER BY overlap DESC, first, second
LIMIT $limit
