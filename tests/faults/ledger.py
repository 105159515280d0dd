"""Clients that note what they are told, to be held against a server that had no fault."""

import asyncio
import hashlib
import itertools
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from prequent_client import AsyncClient, Client
from tests.service.support import LAWN, lawn_rows, state_of, wait_until

PATIENCE = 120
FRAME = lawn_rows(140_000)  # three batches, sent as one stream
RECORDS = lawn_rows(600).to_dict("records")
_REST_SECONDS = 0.03


def told(scores):
    return scores.first_row, hashlib.sha256(scores.log_score.tobytes()).digest(), scores.alerts


def send_frame(client, name):
    return told(client.model(name).observe(FRAME))


def send_frame_async(client, name):
    async def send():
        async with AsyncClient(client.address, retry_for=PATIENCE) as patient:
            return told(await (await patient.model(name)).observe(FRAME))

    return asyncio.run(send())


def send_singly(client, name):
    model = client.model(name)
    return [told(model.observe(row)) for row in RECORDS[::30]]


def send_by_writer(client, name):
    with client.model(name).writer() as writer:
        for row in RECORDS * 5:
            writer.write(row)
    return [alert.row for alert in writer.alerts]


_LOADS = {
    send_frame: LAWN | {"retain_rows": 1000},
    send_frame_async: LAWN | {"forgetting": 500},
    send_singly: {"warmup": 30, "retain_rows": 50},
    send_by_writer: {"warmup": 4000, "retain_rows": 100},
}


class Ledger:
    """Feeds four models in four ways, through the given addresses in turn, until it is left.

    Then it sends the same rows to `sound`. Every reply and read, and each model's final tables,
    monitors, alerts and history, must be the same.
    """

    def __init__(self, sound, *addresses):
        self._sound, self._addresses = sound, addresses
        self._sends = {f"{send.__name__}-{uuid.uuid4().hex}": send for send in _LOADS}
        self._told = {name: [] for name in self._sends}
        self._done = threading.Event()

    def __enter__(self):
        with ExitStack() as stack:
            clients = [stack.enter_context(Client(a, retry_for=PATIENCE)) for a in self._addresses]
            self._clients = dict(zip(self._sends, itertools.cycle(clients)))
            self._reader = clients[0]
            for name, send in self._sends.items():
                for client in (self._reader, self._sound):
                    client.create_model(name, **_LOADS[send])
            pool = stack.enter_context(ThreadPoolExecutor(len(_LOADS)))
            stack.callback(self._done.set)
            self._feeding = [pool.submit(self._feed, name) for name in self._sends]
            self._stack = stack.pop_all()
        return self

    def __exit__(self, failure, *_):
        with self._stack:
            self._done.set()
            if failure is None:
                self._check()

    def wait_for_rows(self):
        """Until any model has stored more."""

        def rows():
            return sum(model.rows for model in self._reader.list_models())

        before = rows()
        self._wait_until(lambda: rows() > before)

    def wait_for_replies(self):
        """Until every client has been answered again."""
        before = {name: len(replies) for name, replies in self._told.items()}
        self._wait_until(lambda: all(len(self._told[name]) > n for name, n in before.items()))

    def _wait_until(self, condition):
        wait_until(lambda: condition() or any(feeding.done() for feeding in self._feeding))
        for feeding in self._feeding:
            if feeding.done():
                feeding.result()

    def _send(self, client, name):
        return self._sends[name](client, name), client.model(name).info().rows

    def _feed(self, name):
        while not self._done.wait(_REST_SECONDS) or len(self._told[name]) < 2:
            self._told[name].append(self._send(self._clients[name], name))

    def _check(self):
        for feeding in self._feeding:
            feeding.result()
        for name, results in self._told.items():
            for result in results:
                assert result == self._send(self._sound, name)
            assert state_of(self._reader.model(name)) == state_of(self._sound.model(name))
        assert any(self._reader.model(name).alerts() for name in self._told)
