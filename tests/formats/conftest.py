import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file of that name, and give its path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
