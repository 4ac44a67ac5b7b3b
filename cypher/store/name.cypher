// Show a lattice that is fully written.
MATCH (l:LatticeDB {key: $key})
SET l:Lattice, l.name = $name, l.complete = false
REMOVE l.writer
