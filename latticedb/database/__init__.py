"""Named lattices and classifiers in a store."""

from latticedb.database.connection import Database, connect

__all__ = ["Database", "connect"]
