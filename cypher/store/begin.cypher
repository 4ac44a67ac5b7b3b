// A new key. With no name and no Lattice label, no reader finds it yet.
CREATE (l:LatticeDB {format: $format, writer: $user})
SET l += $head
