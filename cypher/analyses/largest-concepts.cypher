// The concepts with the most objects.
// :param limit => 20
MATCH (c:Concept {lattice: $lattice})
RETURN c.intent AS intent, c.support AS support, c.majority AS majority, c.purity AS purity
ORDER BY support DESC, intent
LIMIT $limit
