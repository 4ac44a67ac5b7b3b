"""What every method of `Database` starts from: an open store."""

from typing import Self

from latticedb.database.client import Client
from latticedb.options import KEEP, check_counts
from latticedb.store.lattice import StoredLattice


class OpenStore:
    """The base class of `Database`, and the type of `self` in the functions that are its methods.

    connection.py imports those functions, so they cannot name `Database` without an import cycle.
    """

    def __init__(self, client: Client) -> None:
        self._client = client

    def __repr__(self) -> str:
        return f"<Database: {self.address}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the store. A `with` block does so at its end."""
        self._client.store.close()

    @property
    def address(self) -> str:
        """The store's path or URI."""
        return self._client.location.address

    def lattice(self, name: str, *, keep: int = KEEP) -> StoredLattice:
        """The present revision. It reads successors from the store, and writes the missing ones.

        Args:
            keep: Grow the stored lattice to at most this many concepts.
        """
        check_counts(0, keep=keep)
        return self._client.lattice(name, keep)
