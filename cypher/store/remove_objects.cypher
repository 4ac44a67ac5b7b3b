// Objects by name, with their relationships.
MATCH (o:Object {lattice: $key})
WHERE o.name IN $names
DETACH DELETE o
