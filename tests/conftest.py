"""The fixtures that more than one folder uses."""

import gc
import io
import json
import os
import subprocess
import uuid
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from bench.support import DATA, PROGRAM
from prequent.api.running import in_thread
from prequent.cli.app import run
from prequent.service.ingest import upkeep
from prequent.store import sqlite_file
from prequent.store.tokens import new_secret
from prequent_client import Client
from tests.migrations import replaying_upgrade
from tests.postgres import Cluster, find_programs
from tests.service.support import Process
from tests.support import lacking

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


def pytest_configure():
    gc.set_threshold(20_000)  # at Python 3.11's 700, collecting takes a twentieth of the time


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all that the imports made


@pytest.fixture(scope="session", autouse=True)
def durable_pragmas():
    """The real ones. This process does not wait for the disk, which only a power cut could show."""
    real = sqlite_file._PRAGMAS
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite_file, "_PRAGMAS", (*real, "synchronous = OFF"))
        yield real


@pytest.fixture(scope="session", autouse=True)
def replayed_migrations():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("alembic.command.upgrade", replaying_upgrade)
        yield


@pytest.fixture(scope="session")
def postgres():
    if find_programs() is None:
        lacking("PostgreSQL's server programs are not installed")
    with Cluster(syncs=False) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def data():
    """The folder of public networks, streams and reference values."""
    if not DATA.is_dir():
        lacking(f"the public test data is not at {DATA}; set PREQUENT_TEST_DATA")
    return DATA


@pytest.fixture(scope="session")
def client(request, tmp_path_factory):
    """A client of one real server that the tests share: on SQLite, or with `--postgresql`."""
    db = tmp_path_factory.mktemp("shared") / "shared.db"
    if request.config.getoption("postgresql"):
        db = request.getfixturevalue("postgres").new_database()
    # Thousands of models that no test will use again would fill gigabytes.
    with (
        in_thread(db, secret := new_secret(), idle_seconds=30) as endpoints,
        Client(endpoints.grpc, token=secret, tls=False) as connected,
    ):
        yield connected


@pytest.fixture(scope="session")
def create(client):
    """Create a model, with a name of its own, on the shared server."""
    return lambda **options: client.create_model(uuid.uuid4().hex, **options)


@pytest.fixture
def db(request, tmp_path):
    """A SQLite file. A test marked with `on_both_databases` also gets a PostgreSQL URL."""
    if getattr(request, "param", None) == "postgresql":
        return request.getfixturevalue("postgres").new_database()
    return tmp_path / "test.db"


@pytest.fixture
def process(db):
    server = Process(db)
    try:
        server.start()
        yield server
    finally:
        server.kill()


@pytest.fixture
def steady_lease(monkeypatch):
    """Seconds for a lease in this process that is renewed often, and that no load makes lapse."""
    monkeypatch.setattr("prequent.store.leases.RENEWALS_PER_LEASE", 240)
    return 60


@pytest.fixture
def untimed_snapshots(monkeypatch):
    """However long the rows took to learn."""
    monkeypatch.setattr(upkeep, "REPLAY_SECONDS", 1e9)


@pytest.fixture
def frequent_snapshots(monkeypatch):
    """A snapshot after every other batch gives a restart one to load, and a log to replay."""
    monkeypatch.setattr(
        upkeep.Upkeep,
        "is_due",
        lambda _, state, has_queue: not state.model.warmup and state.position % 2 == 0,
    )


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def error(self):
        assert (self.code > 0, self.out) == (True, "")
        [line] = self.err.splitlines()
        return line


@pytest.fixture
def cli(client, monkeypatch):
    """Run a command in this process, against the shared server."""
    monkeypatch.setenv("PREQUENT_SERVER", client.address)

    def call(*arguments):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            code = run([str(argument) for argument in arguments])
        return Result(code, out.getvalue(), err.getvalue())

    return call


@pytest.fixture
def spawn(client, tmp_path):
    """Start the real program, in an empty folder that is also its place for temporary files."""
    started, folder = [], tmp_path / "elsewhere"
    folder.mkdir()

    def start(*arguments, **variables):
        process = subprocess.Popen(
            [PROGRAM, *map(str, arguments)],
            env=os.environ | {"PREQUENT_SERVER": client.address, "TMPDIR": str(folder)} | variables,
            cwd=folder,
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        started.append(process)
        return process

    start.folder = folder
    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def write(tmp_path):
    def save(content, name="rows.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save
