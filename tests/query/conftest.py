from contextlib import closing

import pytest

from tests.query.lattices import Stored


@pytest.fixture(scope="module")
def stored(request, tmp_path_factory):
    def address_of(kind):
        if kind == "neo4j":
            return request.getfixturevalue("neo4j_uri")
        return tmp_path_factory.mktemp("stored") / "store.db"

    with closing(Stored(address_of)) as lattices:
        yield lattices
