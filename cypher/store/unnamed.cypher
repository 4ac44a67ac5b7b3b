// Keys that are given up or being written. Only a user's own writers are sure to be visible to it.
MATCH (l:LatticeDB)
WHERE l.name IS NULL AND l.format <= $format AND coalesce(l.writer, $user) = $user
RETURN l.key
