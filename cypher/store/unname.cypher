// Take a lattice out of sight and give it up, for any client to clear away.
MATCH (l:LatticeDB {key: $key})
REMOVE l:Lattice, l.name, l.writer
