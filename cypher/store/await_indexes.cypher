// A query planned before its index is online would scan. Other people's indexes may have failed.
UNWIND $names AS name
CALL db.awaitIndex(name, 300)
RETURN name
