// What a concept shows to Cypher, beside the bits that it stands for.
MATCH (c:Concept {lattice: $key})
WHERE c.id IS NOT NULL
RETURN c.id, coalesce(c.bits, ''), c.intent, c.expanded = (c.seal <> $unexpanded)
