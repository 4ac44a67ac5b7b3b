"""What the routes take. A lattice's name travels in the query string, where a slash is a letter."""

from base64 import b64encode
from pathlib import PureWindowsPath
from typing import Annotated

from fastapi import Body, Depends, Query, Request

from latticedb.arrays import Grey
from latticedb.database import Database
from latticedb.database.client import checked_name
from latticedb.errors import InputError
from latticedb.formats.images import png_bytes
from latticedb.formats.names import clean_text
from latticedb.store.lattice import StoredLattice


def _database(request: Request) -> Database:
    db: Database = request.app.state.db
    return db


Db = Annotated[Database, Depends(_database)]


def _name(lattice: str) -> str:
    return checked_name(lattice)


Name = Annotated[str, Depends(_name)]


def class_named(class_name: str) -> str:
    if not (class_name := clean_text(class_name)):
        raise InputError("The class has no name. Give it one.")
    return class_name


ClassName = Annotated[str, Depends(class_named)]


def _lattice(db: Db, name: Name) -> StoredLattice:
    return db.lattice(name)


Stored = Annotated[StoredLattice, Depends(_lattice)]
Upload = Annotated[bytes, Body(media_type="application/octet-stream")]


def _file_name(file: Annotated[str, Query(max_length=255)] = "") -> str:
    """What to call an upload. Nothing is ever opened by it."""
    return clean_text(PureWindowsPath(file).name) or "upload"


FileName = Annotated[str, Depends(_file_name)]


def data_url(pixels: Grey) -> str:
    """Browsers cannot show most of what is uploaded, so they get it back as it was read."""
    return f"data:image/png;base64,{b64encode(png_bytes(pixels)).decode()}"
