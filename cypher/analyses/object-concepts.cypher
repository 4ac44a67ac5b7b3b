// The concepts that hold the given object, the smallest first.
// :param object => "duck"  // required
MATCH (o:Object {lattice: $lattice, name: $object})
WITH [(o)-[:HAS]->(a) | a.name] AS owned
MATCH (c:Concept {lattice: $lattice})
WHERE all(name IN c.intent WHERE name IN owned)
RETURN c.intent AS intent, c.support AS support
ORDER BY support, intent
