// A lattice's attributes, without a scan of the others'.
CREATE INDEX latticedb_attributes IF NOT EXISTS FOR (a:Attribute) ON (a.lattice)
