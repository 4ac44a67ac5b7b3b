// The concepts with exactly one successor, and how many objects go no further down.
// In a whole lattice, every concept is a join of these: the other objects are redundant.
// An iceberg hides successors, so those objects must have the concept's attributes and no other.
// Objects and concepts meet on their sorted attributes.
CALL {
  MATCH (o:Object {lattice: $lattice})
  OPTIONAL MATCH (o)-[:HAS]->(a)
  RETURN o AS holder, a.name AS name, null AS own
  UNION ALL
  MATCH (c:Concept {lattice: $lattice, expanded: true})
  WHERE COUNT { (c)-[:SUCCESSOR]->() } = 1
  MATCH (c)-[:SUCCESSOR]->(child)
  UNWIND c.intent + [null] AS name
  RETURN c AS holder, name, c.support - child.support AS own
}
WITH holder, name, own
ORDER BY name
WITH holder, own, collect(name) AS names
WITH names, max(holder.intent) AS intent, max(holder.support) AS support, max(own) AS own,
     count(holder.name) AS objects
WHERE objects = own
RETURN intent, support, own
ORDER BY support DESC, intent
