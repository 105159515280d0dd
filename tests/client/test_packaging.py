"""The client by itself, and within the whole package."""

import ast
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import grpc
import pytest
from google.rpc import error_details_pb2, status_pb2
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from prequent_client.errors import from_rpc_error
from tests.manual import ROOT

CLIENT = ROOT / "client"
LIGHT, WHOLE = (
    tomllib.loads((folder / "pyproject.toml").read_text())["project"] for folder in (CLIENT, ROOT)
)

# Only the declared dependencies can be imported, as in an environment that has no others.
PRODUCER = """
import sys

class OnlyDeclared:
    def find_spec(self, name, path=None, target=None):
        top = name.partition(".")[0]
        if name.startswith("google.") and name.split(".")[1] not in ("protobuf", "_upb"):
            raise ModuleNotFoundError(name)
        if top not in {*sys.stdlib_module_names, *sys.argv[2:]} and not top.startswith("_"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, OnlyDeclared())
import pyarrow as pa
from prequent_client import Client, NotFoundError, pool

with Client(sys.argv[1]) as client:
    model = client.create_model("light", variables={"a": ["x", "y"]}, forgetting="never")
    model.observe(pa.table({"a": ["x", "x", "y"] * 100}))
    print(model.table("a").counts.tolist())
    client.delete_model("light")
    try:
        model.info()
    except NotFoundError as error:
        print(error.reason)
try:
    pool([1, 2], [1, 1])
except ImportError as error:
    print(error)
"""


def imported_names():
    for path in (CLIENT / "prequent_client").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_the_client_imports_only_what_it_declares():
    declared = {Requirement(line).name for line in LIGHT["dependencies"]}
    assert declared == {"grpcio", "numpy", "protobuf", "pyarrow"}
    owners, names = packages_distributions(), set(imported_names())
    tops = {name.partition(".")[0] for name in names} - {
        *sys.stdlib_module_names,
        "prequent_client",
    }
    # pandas and polars are imported only to handle a frame of theirs, and SciPy is an extra.
    assert {top for top in tops if not declared & set(owners[top])} == {"pandas", "polars", "scipy"}
    assert all(name.startswith("google.protobuf") for name in names if name.startswith("google"))


def test_a_producer_needs_nothing_else(client):
    allowed = ["prequent_client", "grpc", "google", "numpy", "pyarrow", "typing_extensions"]
    command = [sys.executable, "-c", PRODUCER, client.address, *allowed]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    counts, reason, advice = done.stdout.splitlines()
    assert (counts, reason) == ("[[200.0, 100.0]]", "NOT_FOUND")
    assert "[pool] extra" in advice


def test_a_reason_is_read_from_among_other_details():
    status = status_pb2.Status(code=9, message="wait")
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason="WARMING_UP", domain="prequent"))
    status.details.add().Pack(error_details_pb2.RequestInfo(request_id="other"))
    trailers = grpc.aio.Metadata(("grpc-status-details-bin", status.SerializeToString()))
    failure = grpc.aio.AioRpcError(grpc.StatusCode.FAILED_PRECONDITION, None, trailers, "wait")
    assert from_rpc_error(failure).reason == "WARMING_UP"


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("wheels"))
    return [
        next(WheelBuilder(str(root)).build(directory=folder, versions=["standard"]))
        for root in (CLIENT, ROOT)
    ]


def test_both_wheels_hold_the_whole_client(wheels):
    light, whole = ({*zipfile.ZipFile(wheel).namelist()} for wheel in wheels)
    sources = {
        path.relative_to(CLIENT).as_posix()
        for path in (CLIENT / "prequent_client").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name for name in light if ".dist-info/" not in name} == sources < whole
    packages = {Path(name).parts[0] for name in whole if ".dist-info/" not in name}
    assert packages == {"prequent", "prequent_builtin", "prequent_client"}


def test_the_whole_package_covers_the_client_without_depending_on_it():
    assert LIGHT["version"] == WHOLE["version"]
    needed = {*LIGHT["dependencies"], *LIGHT["optional-dependencies"]["pool"]}
    assert needed <= set(WHOLE["dependencies"])
    assert not any("prequent" in line for line in WHOLE["dependencies"])


def test_a_server_whose_client_was_uninstalled_gives_the_cure(wheels, tmp_path):
    with zipfile.ZipFile(wheels[1]) as whole:
        whole.extract("prequent/__init__.py", tmp_path)
    command = [sys.executable, "-E", "-S", "-c", "import prequent"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "--force-reinstall" in done.stderr.splitlines()[-1]
