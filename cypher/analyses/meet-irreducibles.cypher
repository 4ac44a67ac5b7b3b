// The concepts with exactly one predecessor, and the attributes that each brings in.
// In a whole lattice, every concept is a meet of these: the other attributes are redundant.
MATCH (c:Concept {lattice: $lattice})
WHERE COUNT { (c)<-[:SUCCESSOR]-() } = 1
MATCH (parent)-[:SUCCESSOR]->(c)
RETURN [name IN c.intent WHERE NOT name IN parent.intent] AS attributes,
       c.intent AS intent, c.support AS support
ORDER BY support DESC, intent
