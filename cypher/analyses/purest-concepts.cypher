// The concepts that come nearest to holding one class alone, the largest first.
// Synthetic copies do not count as examples.
// :param min_examples => 1
// :param limit => 20
MATCH (c:Concept {lattice: $lattice})
WHERE c.purity IS NOT NULL AND c.examples >= $min_examples
RETURN c.intent AS intent, c.examples AS examples, c.majority AS majority, c.purity AS purity
ORDER BY purity DESC, examples DESC, intent
LIMIT $limit
