// What an object shows to Cypher, beside the bits that it stands for.
MATCH (o:Object {lattice: $key})
RETURN o.name, o.bits, [(o)-[:HAS]->(a:Attribute {lattice: $key}) | a.name],
  o.synthetic = (o.source IS NOT NULL)
