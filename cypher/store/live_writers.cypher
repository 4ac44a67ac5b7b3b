// A writer holds a transaction open that names its key. It ends with the writer's process.
SHOW TRANSACTIONS YIELD metaData
WHERE metaData.latticedb IS NOT NULL
RETURN metaData.latticedb
