// The rules along edges: how many objects with a concept's intent have a successor's too.
// :param min_confidence => 0.5
// :param min_support => 1
// :param limit => 20
MATCH (parent:Concept {lattice: $lattice})-[:SUCCESSOR]->(child)
WHERE child.support >= $min_support
WITH parent, child, toFloat(child.support) / parent.support AS confidence
WHERE confidence >= $min_confidence
RETURN parent.intent AS premise,
       [name IN child.intent WHERE NOT name IN parent.intent] AS conclusion,
       child.support AS support, confidence
ORDER BY confidence DESC, support DESC, premise, conclusion
LIMIT $limit
