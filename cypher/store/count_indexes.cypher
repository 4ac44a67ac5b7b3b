// How much of our schema is ready.
SHOW INDEXES YIELD name, state
WHERE name STARTS WITH 'latticedb_' AND state = 'ONLINE'
RETURN count(*)
