// Delete one batch of the nodes under a key. Attributes go last, when their many relationships have
// gone with the objects.
CALL () {
  MATCH (n:Concept {lattice: $key}) WHERE n.id IS NOT NULL RETURN n
  UNION ALL
  MATCH (n:LatticeDBNote {lattice: $key}) RETURN n
  UNION ALL
  MATCH (n:Object {lattice: $key}) RETURN n
  UNION ALL
  MATCH (n:Attribute {lattice: $key}) RETURN n
}
WITH n LIMIT $nodes
// An example of a long model has thousands of relationships, so the batch ends early once it has
// $edges of them.
WITH collect(n) AS nodes, collect(COUNT { (n)--() }) AS degrees
WITH nodes, reduce(batch = {nodes: 0, edges: 0}, degree IN degrees |
  CASE WHEN batch.edges < $edges THEN {nodes: batch.nodes + 1, edges: batch.edges + degree}
  ELSE batch END) AS batch
UNWIND nodes[..batch.nodes] AS n
DETACH DELETE n
RETURN count(*)
