// A new key. With no name and no Lattice label, no reader finds it yet.
CREATE (l:LatticeDB {writer: $user})
SET l += $head
