// The concepts with exactly one successor, and how many objects go no further down.
// In a whole lattice, every concept is a join of these: the other objects are redundant.
MATCH (c:Concept {lattice: $lattice, expanded: true})
WHERE COUNT { (c)-[:SUCCESSOR]->() } = 1
MATCH (c)-[:SUCCESSOR]->(child)
RETURN c.intent AS intent, c.support AS support, c.support - child.support AS own
ORDER BY support DESC, intent
