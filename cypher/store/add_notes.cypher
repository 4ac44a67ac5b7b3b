// Notes known to be missing.
UNWIND $rows AS row
CREATE (:LatticeDBNote {lattice: $key, note: row[0], json: row[1], checksum: row[2]})
