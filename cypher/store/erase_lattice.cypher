// The last nodes under a key.
MATCH (l:LatticeDB {key: $key})
OPTIONAL MATCH (r:LatticeDBRecipe {lattice: $key})
DETACH DELETE l, r
