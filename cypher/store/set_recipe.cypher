// On a node of its own, so that returning a Lattice does not fetch megabytes.
MERGE (r:LatticeDBRecipe {lattice: $key})
SET r.json = $json
