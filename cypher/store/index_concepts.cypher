// Not a constraint: the lattice's lock keeps concepts unique, and strangers may use the label.
CREATE INDEX latticedb_concepts IF NOT EXISTS FOR (c:Concept) ON (c.lattice, c.id)
