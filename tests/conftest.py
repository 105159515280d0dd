import os
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import prequent
from tests.postgres import Cluster, find_programs

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--postgresql", action="store_true", help="run the shared server on PostgreSQL"
    )
    parser.addoption(
        "--kills", type=int, default=4, help="how often the fault suite kills a server"
    )


def lacking(reason):
    """Skip a test for want of something outside the project. In CI nothing may be lacking."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def postgres():
    if find_programs() is None:
        lacking("PostgreSQL's server programs are not installed")
    with Cluster(syncs=False) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def data():
    """The folder of public networks, streams and reference values."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("PREQUENT_TEST_DATA", default))
    if not folder.is_dir():
        lacking(f"the public test data is not at {folder}; set PREQUENT_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def client(request, tmp_path_factory):
    """A client of one real server that the tests share: on SQLite, or with `--postgresql`."""
    db = tmp_path_factory.mktemp("shared") / "shared.db"
    if request.config.getoption("postgresql"):
        db = request.getfixturevalue("postgres").new_database()
    with prequent.local(db) as connected:
        yield connected


@pytest.fixture(scope="session")
def create(client):
    """Create a model, with a name of its own, on the shared server."""
    return lambda **options: client.create_model(uuid.uuid4().hex, **options)
