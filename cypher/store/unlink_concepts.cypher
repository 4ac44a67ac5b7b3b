// The edges that leave these concepts.
UNWIND $nodes AS node
MATCH (c) WHERE elementId(c) = node
MATCH (c)-[edge:SUCCESSOR]->(:Concept {lattice: $key})
DELETE edge
RETURN count(*)
