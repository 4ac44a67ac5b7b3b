// Our indexes, and how far each is.
SHOW INDEXES YIELD name, state
WHERE name STARTS WITH 'latticedb_'
RETURN name, state
