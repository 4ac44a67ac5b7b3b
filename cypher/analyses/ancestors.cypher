// The concepts above the largest one that has the given attributes, the nearest first.
// That concept may not be stored, so it is found from its objects.
// Comparing intents visits each concept once, where following paths would visit it many times.
// :param attributes => ["wings", "feathers"]  // required
MATCH (a:Attribute {lattice: $lattice})
WITH collect(a.name) AS known
WITH all(name IN $attributes WHERE name IN known) AS spelt
OPTIONAL MATCH (o:Object {lattice: $lattice})
WHERE all(name IN $attributes WHERE EXISTS { (o)-[:HAS]->({name: name}) })
WITH spelt, count(o) AS held
WHERE spelt
OPTIONAL MATCH (o:Object {lattice: $lattice})
WHERE all(name IN $attributes WHERE EXISTS { (o)-[:HAS]->({name: name}) })
OPTIONAL MATCH (o)-[:HAS]->(a)
WITH held, a.name AS attribute, count(a) AS holders
WITH held, collect(CASE WHEN holders = held THEN attribute END) AS own
MATCH (c:Concept {lattice: $lattice})
WHERE c.support > held AND (held = 0 OR all(name IN c.intent WHERE name IN own))
RETURN c.intent AS intent, c.support AS support
ORDER BY support, intent
