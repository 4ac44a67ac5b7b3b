// A lattice's whole content in one record. The head is read first, to verify the rest against.
MATCH (l:LatticeDB {name: $name})
WITH properties(l) AS head
WHERE head.name = $name
WITH head, head.key AS key
RETURN head,
  head(COLLECT {
    MATCH (r:LatticeDBRecipe {lattice: key})
    WITH properties(r) AS recipe WHERE recipe.stamp = head.stamp
    RETURN recipe.json
  }),
  COLLECT {
    MATCH (a:Attribute {lattice: key})
    RETURN [a.position, a.name, a.feature, a.low, a.high] ORDER BY a.position
  },
  COLLECT {
    MATCH (o:Object {lattice: key})
    RETURN [o.position, o.name, o.class, o.source, o.bits, o.features, o.raw] ORDER BY o.position
  }
