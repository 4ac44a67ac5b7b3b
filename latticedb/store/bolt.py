"""The connection to Neo4j: statements by name, retries, and failures told in the user's terms."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar

import neo4j
from neo4j import exceptions

from latticedb.errors import LatticeDBError, ReadOnlyError, StaleError, StoreError
from latticedb.store.login import Login

T = TypeVar("T")
_CONNECT_SECONDS = 10
_RETRY_SECONDS = 90  # long enough for a server to restart
_READ_ONLY = ("Forbidden", "ForbiddenOnReadOnlyDatabase", "WriteOnReadOnlyAccessDatabase")


@cache
def statement(name: str) -> str:
    return (files("latticedb_cypher") / "store" / f"{name}.cypher").read_text("utf-8")


def run(runner: neo4j.Session | neo4j.ManagedTransaction, name: str, /, **values: Any) -> list[Any]:
    return runner.run(statement(name), values).values()


class Bolt:
    def __init__(self, uri: str, login: Login) -> None:
        self.uri = uri
        self.login = login
        self._reached = False
        with self.explaining():
            self._driver = neo4j.GraphDatabase.driver(
                uri,
                auth=(login.username, login.password) if login.password else None,
                connection_timeout=_CONNECT_SECONDS,
                connection_acquisition_timeout=2 * _CONNECT_SECONDS,
                max_transaction_retry_time=_RETRY_SECONDS,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )

    def session(self, access: str = neo4j.WRITE_ACCESS, fetch_size: int = -1) -> neo4j.Session:
        """Bookmarks let a read on any member of a cluster see this client's own writes."""
        return self._driver.session(
            database=self.login.database,
            default_access_mode=access,
            fetch_size=fetch_size,
            bookmark_manager=self._driver.execute_query_bookmark_manager,
        )

    def read(self, name: str, /, **values: Any) -> list[Any]:
        """One round trip. A managed transaction takes three, so it serves only to try again."""
        with self.explaining(), self.session(neo4j.READ_ACCESS) as session:
            try:
                rows = run(session, name, **values)
            except (exceptions.Neo4jError, exceptions.DriverError) as error:
                # A server that was never there is a wrong address, not a restart to wait for.
                if not (self._reached and error.is_retryable()):
                    raise
                rows = session.execute_read(run, name, **values)
        self._reached = True
        return rows

    def write(self, work: Callable[[neo4j.ManagedTransaction], T]) -> T:
        if not self._reached:
            self.read("heads", name="")
        with self.explaining(), self.session() as session:
            return session.execute_write(work)

    def close(self) -> None:
        self._driver.close()

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except exceptions.Neo4jError as error:
            raise self._refusal(error) from error
        except exceptions.IncompleteCommit as error:
            raise StoreError(
                f"The connection to {self.uri} broke during a commit, which was made whole or "
                "not at all: see `latticedb info` before you try again."
            ) from error
        except exceptions.ConfigurationError as error:
            raise StoreError(f"Cannot use the address {self.uri}: {error}.") from error
        except exceptions.DriverError as error:
            raise StoreError(
                f"Cannot reach Neo4j at {self.uri} ({_first_line(error.__cause__ or error)}): "
                "check the address, and that the server is running."
            ) from error

    def _refusal(self, error: exceptions.Neo4jError) -> LatticeDBError:
        kind = (error.code or "").rpartition(".")[2]
        if kind == "Unauthorized":
            return StoreError(
                f"Neo4j at {self.uri} refused the password of user {self.login.username!r}: "
                "set NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        if kind == "DatabaseNotFound":
            return StoreError(
                f"Neo4j at {self.uri} has no database {self.login.database!r}: set NEO4J_DATABASE."
            )
        if kind in _READ_ONLY:
            return ReadOnlyError(f"Neo4j at {self.uri} does not let this user write.")
        if kind in ("EntityNotFound", "ConstraintValidationFailed"):
            return StaleError("Another client changed the lattice meanwhile: try again.")
        return StoreError(f"Neo4j at {self.uri} reports: {_first_line(error.message)}")


def _first_line(text: object) -> str:
    return str(text).partition("\n")[0]
