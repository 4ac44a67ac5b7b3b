"""Transactions on the embedded store's file, with failures told in the user's terms."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

from latticedb.errors import ReadOnlyError, StoreError
from latticedb.store.protocol import FORMAT, require_format

APPLICATION_ID = int.from_bytes(b"LtDB")
_PATIENCE = 600  # seconds to wait for another client's transaction
_CACHE_KIB = 1 << 18


@contextmanager
def transaction(path: Path, *, write: bool, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Commit when the block ends well. A store that does not exist yet reads as an empty one."""
    try:
        with closing(connect(path, create=create)) as database, database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if _is_store(database, path):
                yield database
                return
            if create:
                _lay_out(database)
                yield database
                return
        with closing(sqlite3.connect(":memory:")) as empty:
            _lay_out(empty)
            yield empty
    except (sqlite3.Error, OSError) as error:
        raise _explained(error, path) from error


def connect(path: Path, *, create: bool) -> sqlite3.Connection:
    """The rollback journal keeps a store to one file, which opens in a read-only folder too."""
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
    target = path if path.exists() or create else ":memory:"
    database = sqlite3.connect(target, timeout=_PATIENCE, isolation_level=None)
    database.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    database.execute("PRAGMA synchronous = FULL")
    # Removed examples must not linger in a file that gets passed on.
    database.execute("PRAGMA secure_delete = ON")
    return database


def _is_store(database: sqlite3.Connection, path: Path) -> bool:
    """False for an empty file. Someone else's database, or a newer store, is refused."""
    if database.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID:
        require_format(database.execute("PRAGMA user_version").fetchone()[0], f"The store {path}")
        return True
    if database.execute("SELECT 1 FROM sqlite_schema").fetchone():
        raise StoreError(f"{path} is another program's database: give --store another path.")
    return False


def _lay_out(database: sqlite3.Connection) -> None:
    # executescript would commit first, and so let go of the lock.
    for statement in (files("latticedb.store") / "schema.sql").read_text("utf-8").split(";"):
        database.execute(statement)
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT}")


def _explained(error: sqlite3.Error | OSError, path: Path) -> StoreError:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_READONLY:
            return ReadOnlyError(f"The store {path} is read-only: copy it, or allow writing.")
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            cause = f"{error}. Its last change was undone: free some space and try again"
        case sqlite3.SQLITE_NOTADB:
            cause = "it is not a LatticeDB store. Give --store another path"
        case sqlite3.SQLITE_CORRUPT:
            cause = "it is damaged. Restore it from a backup"
        case sqlite3.SQLITE_BUSY:
            cause = f"another client has held it for {_PATIENCE} seconds. Try again later"
        case _:
            cause = f"{error}. Check that it is a file which you may read and write"
    return StoreError(f"Cannot use the store {path}: {cause}.")
