"""What a long stream does to memory and disk, and how soon a killed server is back."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.support import draw_frame, network_path, server
from prequent_client import Client

MILLIONS = 20


def endurance() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with server(folder) as running, Client(running.address) as client:
            model = client.create_model("alarm", network=network_path("alarm"))
            for millions in range(1, MILLIONS + 1):
                model.observe(frame := draw_frame("alarm", 1_000_000, seed=millions))
                if millions in (1, 2) or millions % 5 == 0:
                    memory, disk = running.memory_bytes(), running.disk_bytes()
                    sizes = f"server {memory / 1e6:.0f} MB, database {disk / 1e6:.0f} MB"
                    yield f"After {millions:>2}M ALARM rows: {sizes}"
            # Single rows are the slowest kind to replay.
            for record in frame[:3_000].to_dict("records"):
                model.observe([record])
            running.process.kill()
        started = time.perf_counter()
        with server(folder) as running, Client(running.address) as client:
            reply = client.model(model.name).observe(frame[:1_000])
            waited = time.perf_counter() - started
        yield f"After SIGKILL, row {reply.first_row:,} was stored {waited:.2f} s from the start"
