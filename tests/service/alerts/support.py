"""Streams with known faults, and a webhook's receiver on loopback."""

import asyncio
import json
import threading
from contextlib import aclosing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd

from tests.service.support import sql

TWO_LAWNS = {
    "variables": {name: ["no", "yes"] for name in ("rain", "wet", "sun", "warm")},
    "edges": [("rain", "wet"), ("sun", "warm")],
}


def two_faults():
    """Two separate mechanisms change at row 3,000, `warm` far more than `wet`."""
    random, size = np.random.default_rng(1), 6000
    is_late = np.arange(size) >= 3000
    rain, sun = random.random((2, size)) < 0.5
    wet = rain ^ (random.random(size) < np.where(is_late & rain, 0.4, 0.05))
    warm = sun ^ (random.random(size) < np.where(is_late & sun, 0.9, 0.05))
    columns = {"rain": rain, "wet": wet, "sun": sun, "warm": warm}
    return pd.DataFrame({name: np.where(own, "yes", "no") for name, own in columns.items()})


def last_event(db, name):
    query = "SELECT max(sequence) FROM alert_events JOIN models m ON m.id = model_id WHERE name = ?"
    return sql(db, query, name)[0][0]


async def take(stream, count):
    async with asyncio.timeout(60), aclosing(stream):
        return [await anext(stream) for _ in range(count)]


async def events_of(db, model):
    return await take(model.watch_events(), last_event(db, model.name))


class Receiver(ThreadingHTTPServer):
    """Answers with each of `script` in turn, and then with `status`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.status, self.requests, self.accepted = [], 200, [], []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = server.script.pop(0) if server.script else server.status
        server.requests.append((self.path, self.headers, body))
        if self.path == "/hang":
            server.closing.wait()
        elif self.path == "/trickle":
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 2")
                while not server.closing.wait(0.01):
                    self.wfile.write(b"x")
        else:
            if status == 200:
                server.accepted.append(body)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass
