// Constraints stand on our own label alone, so they never bind a stranger's nodes.
CREATE CONSTRAINT latticedb_key IF NOT EXISTS FOR (l:LatticeDB) REQUIRE l.key IS UNIQUE
