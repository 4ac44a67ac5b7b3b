// A lattice's objects, without a scan of the others'.
CREATE INDEX latticedb_objects IF NOT EXISTS FOR (o:Object) ON (o.lattice)
