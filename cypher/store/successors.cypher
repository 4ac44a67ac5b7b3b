// The successors of a whole frontier. The head is read last, to show any change meanwhile.
UNWIND range(0, size($ids) - 1) AS i
MATCH (c:Concept {lattice: $key, id: $ids[i]})
WHERE c.expanded
WITH collect([i, c.seal, [(c)-[:SUCCESSOR]->(s:Concept) WHERE s.bits IS NOT NULL | s.bits]]) AS found
OPTIONAL MATCH (l:LatticeDB {key: $key})
RETURN found, properties(l)
