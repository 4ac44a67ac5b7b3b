// The intent of every stored concept. The test on the id lets the index serve.
MATCH (c:Concept {lattice: $key})
WHERE c.id IS NOT NULL
RETURN collect(c.bits)
