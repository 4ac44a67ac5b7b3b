// The objects that have all of the given attributes.
// An extent is not stored: it follows from the HAS relationships.
// :param attributes => ["wings", "feathers"]  // required
MATCH (o:Object {lattice: $lattice, synthetic: false})
WITH o, [(o)-[:HAS]->(a) | a.name] AS owned
WHERE all(name IN $attributes WHERE name IN owned)
RETURN o.name AS object, o.class AS class
ORDER BY object
