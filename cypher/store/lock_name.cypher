// Take the lattice's write lock, which lasts to the end of the transaction, and then read it.
MATCH (l:LatticeDB {name: $name})
SET l.lock = true
REMOVE l.lock
RETURN properties(l)
