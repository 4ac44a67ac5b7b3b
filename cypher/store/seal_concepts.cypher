// Concepts whose successors are being written.
UNWIND range(0, size($nodes) - 1) AS i
MATCH (c) WHERE elementId(c) = $nodes[i]
SET c.seal = $seals[i], c.expanded = true
