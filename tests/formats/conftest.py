import pytest

from latticedb import connect


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file of that name, and give its path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def notices():
    """The notices that `db` has given so far."""
    return []


@pytest.fixture
def db(tmp_path, notices):
    with connect(tmp_path / "store.db", notify=notices.append) as opened:
        yield opened
