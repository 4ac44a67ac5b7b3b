// Which of these concepts are stored, and under what seal.
UNWIND range(0, size($ids) - 1) AS i
MATCH (c:Concept {lattice: $key, id: $ids[i]})
RETURN collect([i, elementId(c), c.seal])
