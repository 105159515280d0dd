"""The machine fails a sound server: its files go, or its disk, descriptors or threads run out."""

import asyncio
import errno
import os
import resource
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from bench.support import PROGRAM
from prequent.api.running import in_thread
from prequent.errors import Unavailable
from prequent.model.state import snapshot
from prequent.service.search import automatic
from prequent_client import Client, UnavailableError
from tests.faults.support import running
from tests.service.support import DRY, LAWN, inside, lawn_rows
from tests.support import free_port, http_client

SERVING, NOT_SERVING = (
    health_pb2.HealthCheckResponse.SERVING,
    health_pb2.HealthCheckResponse.NOT_SERVING,
)
ASK = health_pb2.HealthCheckRequest()


def readiness(address, url):
    with grpc.insecure_channel(address) as channel, http_client(url) as http:
        return http.get("/readyz").status_code, health_pb2_grpc.HealthStub(channel).Check(
            ASK
        ).status


def replace_with_copy(db):
    shutil.copy(db, db.with_name("copy")).replace(db)


@pytest.mark.parametrize(
    "harm",
    [
        os.unlink,
        replace_with_copy,
        lambda db: os.truncate(db, 0),
        lambda db: Path(f"{db}-wal").unlink(),
    ],
    ids=["deleted", "replaced", "emptied", "wal-deleted"],
)
def test_nothing_is_acknowledged_that_a_restart_would_not_find(db, harm):
    with (
        in_thread(db, http="127.0.0.1:0") as endpoints,
        Client(endpoints.grpc, retry_for=0) as hasty,
        grpc.insecure_channel(endpoints.grpc) as channel,
    ):
        (model := hasty.create_model("lawn", **LAWN)).observe(DRY)
        watcher = health_pb2_grpc.HealthStub(channel).Watch(ASK, timeout=60)
        assert (readiness(*endpoints), next(watcher).status) == ((200, SERVING), SERVING)
        harm(db)
        assert next(watcher).status == NOT_SERVING
        assert readiness(*endpoints) == (503, NOT_SERVING)
        for _ in range(2):
            with pytest.raises(UnavailableError, match="file was deleted"):
                model.observe(DRY)
    assert harm is not os.unlink or not db.exists()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
def test_a_server_that_cannot_write_is_not_ready_until_it_can(db):
    http = f"127.0.0.1:{free_port()}"
    with running(db, http=http) as server, Client(server.address, retry_for=0) as hasty:
        model = hasty.create_model("lawn", **LAWN)
        resource.prlimit(server.child.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        with pytest.raises(UnavailableError):
            model.observe(DRY)
        assert readiness(server.address, f"http://{http}") == (503, NOT_SERVING)
        resource.prlimit(server.child.pid, resource.RLIMIT_FSIZE, [resource.RLIM_INFINITY] * 2)
        assert readiness(server.address, f"http://{http}") == (200, SERVING)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux reads another's limits")
def test_a_server_takes_the_open_files_that_its_connections_need(db):
    script = 'ulimit -Sn 256 && ulimit -Hn 1000 && exec "$0" "$@"'
    serve = [PROGRAM, "serve", "--db", db, "--listen", "127.0.0.1:0", "--http", "off"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(["sh", "-c", script, *serve], **pipes) as server:
        try:
            assert server.stdout.readline().startswith("listening")
            assert resource.prlimit(server.pid, resource.RLIMIT_NOFILE) == (1000, 1000)
        finally:
            server.kill()
        assert "the system allows 1000 open files" in server.stderr.read()


def test_a_full_disk_shows_before_any_write_has_failed(db, monkeypatch):
    with in_thread(db, http="127.0.0.1:0") as endpoints:
        full = shutil.disk_usage(db)._replace(free=4096)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
        assert readiness(*endpoints) == (503, NOT_SERVING)


@pytest.mark.parametrize("error", [OSError(errno.EMFILE, "Too many open files"), MemoryError()])
async def test_a_shortage_while_a_model_loads_is_no_loss_of_data(db, error, monkeypatch):
    def fail(_):
        raise error

    async with inside(db) as server:
        await (await server.client.create_model("lawn", **LAWN)).observe(DRY)
        (host := server.service.hosts["lawn"]).unload()
        with monkeypatch.context() as patch, pytest.raises(Unavailable, match="cannot be opened"):
            patch.setattr(snapshot, "load", fail)
            await host.view()
        assert (await host.view()).model.rows == 1


async def test_any_number_of_long_warmups_hold_up_no_other_model(db, monkeypatch):
    searching, may_end = [], threading.Event()

    def search(*_):
        searching.append(True)
        may_end.wait()
        return ()

    monkeypatch.setattr(automatic, "find_edges", search)
    rows, count = lawn_rows(2000), 40  # asyncio's own pool has at most 32 threads
    async with inside(db) as server:
        other = await server.client.create_model("other", **LAWN)
        models = [await server.client.create_model(f"m{n}", warmup=2000) for n in range(count)]
        warmups = asyncio.gather(*(model.observe(rows) for model in models))
        try:
            async with asyncio.timeout(120):  # not `until`, which needs a thread of that pool
                while len(searching) < count:
                    await asyncio.sleep(0.01)
            await other.observe(rows)
            await server.tidy("other")
            server.service.hosts["other"].unload()
            assert (await other.observe(rows)).first_row == len(rows)
            assert await server.client.create_model("new", **LAWN)
        finally:
            may_end.set()
            await warmups


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_kernel_cache_is_compiled_again(tmp_path, suffix):
    (script := tmp_path / "double.py").write_text(
        "from prequent.network.compiled import kernel\n"
        "double = kernel(lambda x: 2 * x)\n"
        "print(double(21), len(double.stats.cache_hits))\n"
    )

    def run():
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, script], env=variables, text=True)

    assert run() == "42 0\n"
    [cached] = tmp_path.rglob(f"*.{suffix}")
    cached.write_bytes(b"")
    assert (run(), run()) == ("42 0\n", "42 1\n")
