// The objects that share the most attributes with the given one.
// :param object => "duck"  // required
// :param limit => 20
MATCH (:Object {lattice: $lattice, name: $object})-[:HAS]->(a)<-[:HAS]-(o {synthetic: false})
RETURN o.name AS object, o.class AS class, count(a) AS shared
ORDER BY shared DESC, object
LIMIT $limit
