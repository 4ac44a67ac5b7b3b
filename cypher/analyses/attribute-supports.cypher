// Each attribute, and how many objects have it.
MATCH (a:Attribute {lattice: $lattice})
RETURN a.name AS attribute, COUNT { (a)<-[:HAS]-(:Object {synthetic: false}) } AS objects
ORDER BY objects DESC, attribute
