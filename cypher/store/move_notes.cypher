// A lattice that is stored again keeps its notes.
MATCH (n:LatticeDBNote {lattice: $old})
SET n.lattice = $key
