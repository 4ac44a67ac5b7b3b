// The concepts with exactly one predecessor, and the attributes that each brings in.
// In a whole lattice, every concept is a meet of these: the other attributes are redundant.
MATCH (c:Concept {lattice: $lattice})
WHERE COUNT { (c)<-[:SUCCESSOR]-() } = 1
MATCH (parent)-[:SUCCESSOR]->(c)
WITH c, [name IN c.intent WHERE NOT name IN parent.intent] AS attributes
// An attribute with more objects would lead to another predecessor, which is not stored yet.
MATCH (a:Attribute {lattice: $lattice})
WHERE a.name IN attributes
WITH attributes, c.intent AS intent, c.support AS support, max(COUNT { (a)<-[:HAS]-() }) AS most
WHERE most = support
RETURN attributes, intent, support
ORDER BY support DESC, intent
