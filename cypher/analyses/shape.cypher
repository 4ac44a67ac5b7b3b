// The shape of what is stored: the concepts, their supports and their edges, by size of intent.
MATCH (c:Concept {lattice: $lattice})
WITH size(c.intent) AS attributes, c.support AS support, COUNT { (c)-[:SUCCESSOR]->() } AS degree
RETURN attributes, count(*) AS concepts, min(support) AS min_support, max(support) AS max_support,
       sum(degree) AS edges
ORDER BY attributes
