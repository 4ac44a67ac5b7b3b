// Of two clients that create one name at once, one fails.
CREATE CONSTRAINT latticedb_name IF NOT EXISTS FOR (l:LatticeDB) REQUIRE l.name IS UNIQUE
