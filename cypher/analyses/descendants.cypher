// The concepts below the largest one that has the given attributes, the nearest first.
// That concept may not be stored, so its support is counted from the objects.
// Comparing intents visits each concept once, where following paths would visit it many times.
// :param attributes => ["wings", "feathers"]  // required
MATCH (o:Object {lattice: $lattice})
WHERE all(name IN $attributes WHERE EXISTS { (o)-[:HAS]->({name: name}) })
WITH count(o) AS held
MATCH (c:Concept {lattice: $lattice})
WHERE c.support < held AND all(name IN $attributes WHERE name IN c.intent)
RETURN c.intent AS intent, c.support AS support
ORDER BY support DESC, intent
