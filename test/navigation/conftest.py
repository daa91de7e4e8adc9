import pytest

from uw_debris_perception.navigation.logs import read_log


@pytest.fixture
def load_log(tmp_path):
    """Return a function that saves text or bytes under a file name, and reads it as a log."""

    def load(content, name="nav.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_log(tmp_path / name)

    return load
