// The rules along edges: how many objects with a concept's intent have a successor's too.
// :param min_confidence => 0.5
// :param min_support => 1
// :param limit => 20
MATCH (parent:Concept {lattice: $lattice})-[:SUCCESSOR]->(child)
WHERE child.support >= $min_support
  AND toFloat(child.support) / parent.support >= $min_confidence
// Intents are long, so they are fetched only for the edges that are kept.
WITH parent.id AS upper, child.id AS lower, child.support AS support,
     toFloat(child.support) / parent.support AS confidence
ORDER BY confidence DESC, support DESC, upper, lower
LIMIT $limit
MATCH (parent:Concept {lattice: $lattice, id: upper})-[:SUCCESSOR]->(child {id: lower})
RETURN parent.intent AS premise,
       [name IN child.intent WHERE NOT name IN parent.intent] AS conclusion, support, confidence
ORDER BY confidence DESC, support DESC, upper, lower
