"""Slow queries leave the rest of the server alone, and end."""

import asyncio
import os
import threading

import pytest

from prequent.inference import effort, explain, queries
from prequent.service.queries import query_threads
from prequent_client import AsyncClient, LimitExceededError


@pytest.fixture
def endless(monkeypatch):
    """Make `most_probable` work until it is stopped."""
    started, ended, over = threading.Semaphore(0), threading.Semaphore(0), threading.Event()

    def work(*_):
        started.release()
        try:
            while not over.wait(0.005):
                effort.spend()
        finally:
            ended.release()

    monkeypatch.setattr(queries, "most_probable", work)
    yield started, ended
    over.set()


async def test_busy_queries_starve_nothing_and_stop_when_cancelled(client, create, endless):
    started, ended = endless
    name, threads = create(variables={"coin": ["heads", "tails"]}).name, os.cpu_count() + 2
    async with AsyncClient(client.address, timeout=60) as other:
        model = await other.model(name)
        calls = [asyncio.create_task(model.most_probable()) for _ in range(threads)]
        for _ in calls:
            assert await asyncio.to_thread(started.acquire, timeout=60)
        await model.observe([{"coin": "heads"}] * 50_000)
        assert (await model.monitors()).rows == 50_000
        for call in calls:
            call.cancel()
        for _ in calls:
            assert await asyncio.to_thread(ended.acquire, timeout=60)
        assert (await model.query())["coin"]["heads"] > 0.99


def test_every_kind_of_work_stops_at_the_time_limit(asia, monkeypatch):
    monkeypatch.setattr(query_threads, "MOST_SECONDS", -1)
    for ask in (asia.query, lambda: asia.sample(5), lambda: asia.posteriors([{"tub": "no"}])):
        with pytest.raises(LimitExceededError, match="was stopped"):
            ask()


def test_explaining_has_a_work_cap(dense, monkeypatch):
    row = {f"v{node}": 0 for node in range(300) if node % 20}
    assert len(dense.explain(row)) == len(row)
    monkeypatch.setattr(explain, "MOST_EXPLAINING_WORK", 1_000_000)
    with pytest.raises(LimitExceededError, match="fill in more of the row"):
        dense.explain(row)
