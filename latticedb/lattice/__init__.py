"""A concept lattice that grows as it is asked, in memory or in a store."""

from latticedb.lattice.memory import Lattice

__all__ = ["Lattice"]
