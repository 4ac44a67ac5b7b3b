// The concepts whose successors are not yet stored, the largest first.
// :param limit => 20
MATCH (c:Concept {lattice: $lattice, expanded: false})
RETURN c.intent AS intent, c.support AS support, c.majority AS majority, c.purity AS purity
ORDER BY support DESC, intent
LIMIT $limit
