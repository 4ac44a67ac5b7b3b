// The objects that have the same attributes but different classes, which no concept can part.
MATCH (o:Object {lattice: $lattice, synthetic: false})
WHERE o.class IS NOT NULL
OPTIONAL MATCH (o)-[:HAS]->(a)
WITH o.name AS object, o.class AS class, a.name AS attribute
ORDER BY attribute
WITH object, class, collect(attribute) AS attributes
ORDER BY object
WITH attributes, collect(object) AS objects, collect(class) AS classes
WHERE any(class IN classes WHERE class <> classes[0])
RETURN objects, classes, attributes
ORDER BY objects
