"""Parameters that several routes take, as FastAPI dependencies.

A lattice's name travels in the query string and not in the path, since it may contain a slash.
"""

from base64 import b64encode
from typing import Annotated

from fastapi import Depends, Query, Request

from latticedb.arrays import Grey
from latticedb.classify.recipe import not_a_classifier
from latticedb.database import Database
from latticedb.database.client import checked_name
from latticedb.errors import InputError, StaleError
from latticedb.explorer.serving import version_of
from latticedb.formats.images import png_bytes
from latticedb.formats.names import clean_text
from latticedb.store.lattice import StoredLattice
from latticedb.store.protocol import Head


def _database(request: Request) -> Database:
    db: Database = request.app.state.db
    return db


Db = Annotated[Database, Depends(_database)]


def _name(lattice: Annotated[str, Query(description="Its name in the store.")]) -> str:
    return checked_name(lattice)


Name = Annotated[str, Depends(_name)]


def _classifier_name(db: Db, name: Name) -> str:
    if db.info(name).method is None:
        raise not_a_classifier()
    return name


ClassifierName = Annotated[str, Depends(_classifier_name)]


def _class_name(class_name: str) -> str:
    if not (class_name := clean_text(class_name)):
        raise InputError("The class has no name. Give it one.")
    return class_name


ClassName = Annotated[str, Depends(_class_name)]


def require_version(head: Head, version: str | None) -> None:
    """Refuse a request about another version, so that the page never shows parts of two."""
    if version not in (None, version_of(head)):
        raise StaleError(f"{head.name!r} has changed meanwhile. Ask again.")


def _lattice(db: Db, name: Name, version: str | None = None) -> StoredLattice:
    lattice = db.lattice(name)
    require_version(lattice.head, version)
    return lattice


CurrentLattice = Annotated[StoredLattice, Depends(_lattice)]
"""The newest revision of the named lattice, which must be the `version` that the page shows."""


def data_url(pixels: Grey) -> str:
    """The pixels as a PNG data URL, since browsers cannot show most uploaded formats."""
    return f"data:image/png;base64,{b64encode(png_bytes(pixels)).decode()}"
