import pytest

from tests.cli.conftest import cli  # noqa: F401
from tests.service.support import Process, raw_stub


@pytest.fixture
def db(request, tmp_path):
    """A SQLite file. A test marked with `on_both_databases` also gets a PostgreSQL URL."""
    if getattr(request, "param", None) == "postgresql":
        return request.getfixturevalue("postgres").new_database()
    return tmp_path / "test.db"


@pytest.fixture(scope="session")
def stub(client):
    with raw_stub(client.address) as connected:
        yield connected


@pytest.fixture
def process(db):
    server = Process(db)
    try:
        server.start()
        yield server
    finally:
        server.kill()
