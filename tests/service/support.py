"""A stream with a planted change, servers to feed it to, and ways to look inside them."""

import asyncio
import os
import sqlite3
import subprocess
import time
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager

import grpc
import numpy as np
import pandas as pd
import psycopg
import pyarrow as pa
import pytest

from bench.support import PROGRAM
from prequent.api.calls import Calls
from prequent.api.server import serving
from prequent.service.service import Service
from prequent.service.settings import Settings
from prequent_client import AsyncClient
from prequent_client.errors import from_rpc_error
from prequent_client.v1 import rows_pb2, service_pb2_grpc
from tests.support import free_port

LAWN = {"variables": {"rain": ["no", "yes"], "wet": ["no", "yes"]}, "edges": [("rain", "wet")]}
DRY, SOAKED = {"rain": "no", "wet": "no"}, {"rain": "yes", "wet": "yes"}
on_both_databases = pytest.mark.parametrize("db", ["sqlite", "postgresql"], indirect=True)
on_postgresql = pytest.mark.parametrize("db", ["postgresql"], indirect=True)
LONG_LEASE = 600
"""With this, a server uses PostgreSQL only when it is asked to, so a test can count its commits."""


def lawn_rows(size, seed=1, phases=2):
    """`wet` follows `rain` in even phases, and defies it in odd ones."""
    random = np.random.default_rng(seed)
    rain = random.random(size) < 0.3
    wet = rain ^ (random.random(size) < 0.1) ^ (np.arange(size) * phases // size % 2 == 1)
    columns = {"rain": rain, "wet": wet}
    return pd.DataFrame(
        {n: pd.Categorical.from_codes(c.astype(int), ["no", "yes"]) for n, c in columns.items()}
    )


def cells(*rows):
    return rows_pb2.Rows(columns=rows[0], cells=[cell for row in rows for cell in row.values()])


def ipc(table, compression=None):
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression=compression)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write(table)
    return sink.getvalue().to_pybytes()


def request(name, rows, **fields):
    return rows_pb2.ObserveRequest(model=f"models/{name}", rows=rows, **fields)


@contextmanager
def raw_stub(address):
    with grpc.insecure_channel(address) as channel:
        yield service_pb2_grpc.PrequentStub(channel)


def refusal(method, message):
    with pytest.raises(grpc.RpcError) as caught:
        method(message)
    return from_rpc_error(caught.value)


async def outcome(call):
    """The reason for which a call of the async stub fails, or "OK"."""
    try:
        await call
    except grpc.RpcError as failure:
        return from_rpc_error(failure).reason
    return "OK"


def sql(db, statement, *values):
    """Run a statement, with ? for each value, on a SQLite file or a PostgreSQL URL."""
    if is_postgresql(db):
        with psycopg.connect(db) as connection:
            cursor = connection.execute(statement.replace("?", "%s"), values or None)
            return cursor.fetchall() if cursor.description else []
    with closing(sqlite3.connect(db, timeout=30)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def is_postgresql(db):
    return str(db).startswith("postgresql:")


def state_of(model):
    return model.monitors(), model.alerts(), model.table("wet").counts.tolist(), model.history()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.002)


async def until(condition):
    await asyncio.to_thread(wait_until, condition)


class Process:
    """`prequent serve`, which comes back at the same address."""

    def __init__(self, db, **settings):
        self.db, self.address, self.child = db, f"127.0.0.1:{free_port()}", None
        self.settings = {"http": "off"} | settings

    def start(self):
        settings = self.settings | {"db": self.db, "listen": self.address}
        self.child = subprocess.Popen(
            [PROGRAM, "serve"],
            env=os.environ | {f"PREQUENT_{n.upper()}": str(v) for n, v in settings.items()},
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = self.child.stdout.readline().split()[-1]
        return self

    def kill(self):
        self.child.kill()
        self.child.wait()
        self.child.stdout.close()


class Inside:
    """A server in the test's own event loop, with its parts in reach."""

    def __init__(self, calls, client, url):
        self.calls, self.client, self.stub, self.url = calls, client, client._stub, url

    service = property(lambda self: self.calls.service)
    handlers = property(lambda self: self.calls._handlers)
    store = property(lambda self: self.service.store)

    async def run_housekeeping(self):
        await self.service._housekeeper.run_round()

    async def run_ticker(self):
        await self.service.ticker.run_round()

    async def tidy(self, name):
        await (await self.service.host(name)).tidy()


@asynccontextmanager
async def inside(db, clock=time.time, listen="127.0.0.1:0", tls=False, **settings):
    made, open_service = [], Service.open

    def note(*given):
        made.append(Calls(*given))
        return made[-1]

    async with AsyncExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("prequent.api.server.Calls", note)
            patch.setattr(Service, "open", lambda *given: open_service(*given, clock))
            chosen = Settings(db=str(db), listen=listen, **{"http": "off"} | settings)
            endpoints = await stack.enter_async_context(serving(chosen))
        client = AsyncClient(endpoints.grpc, token=chosen.admin_token, tls=tls)
        made[0].service._housekeeper.cancel()  # the tests run their rounds
        made[0].service.ticker.cancel()
        yield Inside(made[0], await stack.enter_async_context(client), endpoints.http)
