"""PostgreSQL against SQLite, many models and clients on one server, and a long run."""

import asyncio
import os
import signal
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack
from functools import partial
from itertools import count
from typing import Any

import httpx
import numpy as np
import psutil

from bench.support import (
    SEED,
    Comparison,
    draw_frame,
    fresh_model,
    network_path,
    repeating,
    seconds,
    server,
    side_by_side,
)
from prequent_client import AsyncClient, Client
from tests.faults.support import seconds_to_take_over
from tests.postgres import Cluster

MODELS, CLIENTS = 1_000, 200
SOAK_MINUTES = float(os.environ.get("PREQUENT_SOAK_MINUTES", "15"))


def postgresql() -> Iterator[Comparison]:
    frame = draw_frame("alarm", 1_000_000)
    hundreds = [frame[start : start + 100] for start in range(0, 50_000, 100)]
    singles = frame[:1_500].to_dict("records")

    def rate(client: Client, batches: list[Any], rows: int) -> float:
        with fresh_model(client, "alarm") as model:
            return rows / seconds(lambda: [model.observe(batch) for batch in batches])

    with (
        Cluster() as cluster,
        server(db=cluster.new_database()) as shared,
        server() as single,
        Client(shared.address) as first,
        Client(single.address) as second,
    ):
        for task, *work in (
            ("PostgreSQL, one frame of 1M ALARM rows", [frame], len(frame)),
            ("PostgreSQL, 100 rows a call", hundreds, 100 * len(hundreds)),
            ("PostgreSQL, one row a call", singles, len(singles)),
        ):
            ours, peer = side_by_side(partial(rate, first, *work), partial(rate, second, *work))
            yield Comparison(task, ours, "SQLite", peer, 0.6)


def takeover() -> Iterator[str]:
    with Cluster() as cluster:
        for fault, number in (("killed", signal.SIGKILL), ("paused", signal.SIGSTOP)):
            spent = seconds_to_take_over(cluster.new_database(), number)
            yield f"The owner {fault}: another replica stored a row in {spent:.1f} s  target 10 s"


def crowd() -> Iterator[str]:
    """Each client has its own connection, and sends ten rows to a random model at random times."""
    records = draw_frame("alarm", 10_000, SEED).to_dict("records")
    with server() as running, running.peak_memory(pause=0.2) as peak:
        with Client(running.address) as client:
            for number in range(MODELS):
                model = client.create_model(f"m{number}", network=network_path("alarm"))
                model.observe(records[:9])
        for label, pause in (("a call a second each", 1.0), ("without pause", 0.0)):
            waits = asyncio.run(_crowd(running.address, records, pause, 20))
            yield f"{MODELS:,} models, {CLIENTS} clients, {label}: {_latencies(waits, 20)}"
        yield f"The server's peak memory: {peak() / 1e6:,.0f} MB  target 2,000"


async def _crowd(address: str, records: list[Any], pause: float, span: float) -> list[float]:
    waits: list[float] = []

    async def caller(client: AsyncClient, random: np.random.Generator, end: float) -> None:
        models = [await client.model(f"m{n}") for n in random.choice(MODELS, 20, replace=False)]
        while True:
            await asyncio.sleep(random.exponential(pause))
            if (started := time.perf_counter()) > end:
                return
            first = random.integers(len(records) - 10)
            await models[random.integers(len(models))].observe(records[first : first + 10])
            if started > end - span:
                waits.append(time.perf_counter() - started)

    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(AsyncClient(address)) for _ in range(CLIENTS)]
        randoms, end = np.random.default_rng(SEED).spawn(CLIENTS), time.perf_counter() + 6 + span
        await asyncio.gather(*map(partial(caller, end=end), clients, randoms))
    return waits


def fairness() -> Iterator[str]:
    """A small model takes a row every 10 ms, alone and then beside one that is fed flat out."""
    record, heavy_rows = draw_frame("asia", 1).to_dict("records"), draw_frame("andes", 500_000)
    with server() as running, Client(running.address) as client, Client(running.address) as other:
        light = client.create_model("light", network=network_path("asia"))
        heavy = other.create_model("heavy", network=network_path("andes"))
        heavy.observe(heavy_rows)

        def measure() -> str:
            waits, end = [], time.perf_counter() + 8
            while time.perf_counter() < end:
                waits.append(seconds(lambda: light.observe(record)))
                time.sleep(0.01)
            return _latencies(waits, 8)

        yield f"A light model alone: {measure()}"
        before, started = heavy.info().rows, time.perf_counter()
        with repeating(*[partial(heavy.observe, heavy_rows)] * 4):
            beside = measure()
        rate = (heavy.info().rows - before) / (time.perf_counter() - started)
        yield f"Beside a heavy one, with four writers and {rate:,.0f} ANDES rows/s: {beside}"


def soak() -> Iterator[str]:
    """A little of everything, for a long time."""
    frames = [draw_frame("alarm", 5_000, seed) for seed in range(20)]
    records, turns = frames[0].to_dict("records"), count()
    with (
        server() as running,
        Client(running.address) as client,
        httpx.Client(base_url=running.http, trust_env=False, timeout=60) as web,
    ):
        given = client.create_model("given", network=network_path("alarm"))
        inferred = client.create_model("inferred")
        inferred.observe(frames[0])

        def feed() -> None:
            frame = frames[next(turns) % len(frames)]
            given.observe(frame)
            inferred.observe(frame[:1_000])
            for record in records[:20]:
                given.observe(record)

        def read() -> None:
            inferred.monitors(), inferred.alerts(), given.query(["HR"]), given.score(records[:9])
            web.get("/metrics").raise_for_status()
            asked = {"parent": "models/given"}
            with web.stream("POST", "/prequent.v1.Prequent/WatchAlerts", json=asked):
                pass

        def come_and_go() -> None:
            with Client(running.address) as visitor:
                visitor.create_model("brief", network=network_path("alarm")).observe(frames[1])
                visitor.delete_model("brief")

        process, started = psutil.Process(running.process.pid), time.monotonic()
        with repeating(feed, read, come_and_go, pause=0.25):
            for share in (1 / 15, 2 / 15, 5 / 15, 10 / 15, 1):
                time.sleep(max(started + 60 * SOAK_MINUTES * share - time.monotonic(), 0))
                memory, disk = running.memory_bytes(), running.disk_bytes()
                yield (
                    f"Minute {SOAK_MINUTES * share:>2.0f}: {memory / 1e6:.0f} MB,"
                    f" {process.num_threads()} threads, {process.num_fds()} files, database"
                    f" {disk / 1e6:.0f} MB, {given.info().rows + inferred.info().rows:,} rows"
                )


def _latencies(waits: list[float], span: float) -> str:
    median, high = 1000 * np.quantile(waits, [0.5, 0.99])
    return f"{len(waits) / span:,.0f} calls/s, median {median:.1f} ms, p99 {high:.1f} ms"
