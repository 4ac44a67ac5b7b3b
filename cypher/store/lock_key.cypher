// Take the write lock of a lattice that may have no name, and then read it.
MATCH (l:LatticeDB {key: $key})
SET l.lock = true
REMOVE l.lock
RETURN properties(l)
