// A query planned before its index is online would scan.
CALL db.awaitIndexes(300)
