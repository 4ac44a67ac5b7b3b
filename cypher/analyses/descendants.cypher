// The concepts below the largest one that has the given attributes, the nearest first.
// Comparing intents visits each concept once, where following paths would visit it many times.
// :param attributes => ["wings", "feathers"]  // required
MATCH (start:Concept {lattice: $lattice})
WHERE all(name IN $attributes WHERE name IN start.intent)
WITH start.intent AS own, start.support AS support
ORDER BY support DESC, own
LIMIT 1
MATCH (c:Concept {lattice: $lattice})
WHERE size(c.intent) > size(own) AND all(name IN own WHERE name IN c.intent)
RETURN c.intent AS intent, c.support AS support
ORDER BY support DESC, intent
