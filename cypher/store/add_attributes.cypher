// An attribute's position is its bit in every intent, and is never reused.
UNWIND $rows AS row
CREATE (a:Attribute {lattice: $key})
SET a += row
