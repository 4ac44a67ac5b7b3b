// The lattice called $name, or all of them if that is null.
MATCH (l:LatticeDB)
WITH properties(l) AS head
WHERE head.name = coalesce($name, head.name)
RETURN head ORDER BY head.name
