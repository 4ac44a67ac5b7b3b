// The lattice's revision and sizes.
MATCH (l:LatticeDB {key: $key})
SET l += $head
