// Row i has the attributes at the positions $members[$offsets[i] .. $offsets[i + 1]].
WITH COLLECT { MATCH (a:Attribute {lattice: $key}) RETURN a ORDER BY a.position } AS attributes
UNWIND range(0, size($rows) - 1) AS i
WITH attributes, i, $rows[i] AS row
CREATE (o:Object {
  lattice: $key, name: row.name, class: row.label,
  synthetic: row.source IS NOT NULL, source: row.source,
  position: row.position, bits: row.bits, features: row.features, raw: row.raw
})
WITH attributes, i, o
UNWIND $members[$offsets[i] .. $offsets[i + 1]] AS position
WITH o, attributes[position] AS a
CREATE (o)-[:HAS]->(a)
