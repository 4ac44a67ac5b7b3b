// On a node of its own, so that returning a Lattice does not fetch megabytes. The stamp on both
// lets a reader see that they belong together.
MATCH (l:LatticeDB {key: $key})
MERGE (r:LatticeDBRecipe {lattice: $key})
SET r.json = $json, r.stamp = $stamp, l.stamp = $stamp
