// Every stored concept, with its successors.
MATCH (c:Concept {lattice: $key})
WHERE c.id IS NOT NULL
RETURN c.id, c.bits, c.support, c.examples, c.majority, c.purity, c.seal,
  [(c)-[:SUCCESSOR]->(s:Concept) | s.id]
