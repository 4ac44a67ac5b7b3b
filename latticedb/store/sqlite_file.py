"""Transactions on the embedded store's file, with failures told in the user's terms."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path

from latticedb.errors import DamagedError, ReadOnlyError, StoreError
from latticedb.progress import Notify
from latticedb.store.protocol import FORMAT, T, require_format

APPLICATION_ID = int.from_bytes(b"LtDB")
_PATIENCE = 600  # seconds to wait for another client's transaction
_SILENT_WAIT = 2  # seconds before a wait is announced
_BUSY_TIMEOUT = 0.1  # seconds of each try: SQLite sleeps through Ctrl-C, so Python does the waiting
_CACHE_KIB = 1 << 18


class SqliteFile:
    def __init__(self, path: Path, notify: Notify) -> None:
        self.path = path
        self._notify = notify
        self._thread = threading.local()

    @contextmanager
    def transaction(self, *, write: bool, create: bool = False) -> Iterator[sqlite3.Connection]:
        """Commit when the block ends well. A store that does not exist yet reads as empty."""
        held = vars(self._thread).pop("held", None) if write else None
        with self._explaining(), closing(held or self._begin(write, create)) as database:
            if _is_store(database, self.path):
                yield database
            elif create:
                _lay_out(database)
                yield database
            else:
                with closing(sqlite3.connect(":memory:")) as empty:
                    _lay_out(empty)
                    yield empty
                return
            self._patiently(database.commit)

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Begin this thread's next writing transaction now."""
        with self._explaining():
            database = self._thread.held = self._begin(write=True, create=False)
        try:
            yield
        finally:
            self._thread.held = None
            database.close()

    def compact(self) -> None:
        """A file that format 1 laid out keeps its free pages, until it is rewritten once."""
        with self._explaining(), closing(self._begin(write=False, create=False)) as database:
            if not database.execute("PRAGMA auto_vacuum").fetchone()[0]:
                database.commit()
                self._patiently(lambda: database.executescript("PRAGMA auto_vacuum = FULL; VACUUM"))

    def _begin(self, write: bool, create: bool) -> sqlite3.Connection:
        def begin() -> sqlite3.Connection:
            with ExitStack() as on_failure:
                database = on_failure.enter_context(closing(connect(self.path, create=create)))
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                database.execute("SELECT count(*) FROM sqlite_schema").fetchall()  # takes the lock
                on_failure.pop_all()
            return database

        return self._patiently(begin)

    def _patiently(self, step: Callable[[], T]) -> T:
        started, told = time.monotonic(), False
        while True:
            try:
                return step()
            except sqlite3.OperationalError as error:
                waited = time.monotonic() - started
                if _code(error) != sqlite3.SQLITE_BUSY or waited > _PATIENCE:
                    raise
                if waited > _SILENT_WAIT and not told:
                    self._notify(f"Waiting for another client to finish with {self.path}…")
                    told = True

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            raise _explained(error, self.path) from error


def connect(path: Path, *, create: bool) -> sqlite3.Connection:
    """The rollback journal keeps a store to one file, which opens in a read-only folder too."""
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
    target = path if path.exists() or create else ":memory:"
    database = sqlite3.connect(target, timeout=_BUSY_TIMEOUT, isolation_level=None)
    if create and not path.stat().st_size:
        database.execute("PRAGMA auto_vacuum = FULL")  # what is dropped gives its space back
    database.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    database.execute("PRAGMA synchronous = FULL")
    # Removed examples must not linger in a file that gets passed on.
    database.execute("PRAGMA secure_delete = ON")
    return database


def format_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _is_store(database: sqlite3.Connection, path: Path) -> bool:
    """False for an empty file. Someone else's database, or a newer store, is refused."""
    if database.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID:
        require_format(format_of(database), f"The store {path}")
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


def _code(error: Exception) -> int:
    """SQLite's primary result code, or 0 for an error that is not SQLite's."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _explained(error: Exception, path: Path) -> StoreError:
    match _code(error):
        case sqlite3.SQLITE_READONLY:
            return ReadOnlyError(f"The store {path} is read-only: copy it, or allow writing.")
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            cause = f"{error}. Its last change was undone: free some space and try again"
        case sqlite3.SQLITE_NOTADB:
            cause = "it is not a LatticeDB store. Give --store another path"
        case sqlite3.SQLITE_BUSY:
            cause = f"another client has held it for {_PATIENCE} seconds. Try again later"
        # Our statements fit the schema, and we write only sound text.
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_ERROR | 0 if not isinstance(error, OSError):
            return DamagedError(
                f"The store {path} is damaged ({error!s:.80}): restore it from a backup."
            )
        case _:
            cause = f"{error}. Check that it is a file which you may read and write"
    return StoreError(f"Cannot use the store {path}: {cause}.")
