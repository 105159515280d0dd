"""One row a call, against MLServer serving a river model."""

import asyncio
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench.support import ROOT, Comparison, draw_frame, fresh_model, seconds, server, side_by_side
from prequent_client import AsyncClient, Client

CALLS = 4_000
CALLERS = 32


def calls() -> Iterator[Comparison]:
    records = draw_frame("alarm", CALLS).to_dict("records")
    with (
        tempfile.TemporaryDirectory() as folder,
        server() as running,
        Client(running.address) as client,
    ):
        Path(folder, "rows.json").write_text(json.dumps(records))
        command = [ROOT / ".venv-mlserver/bin/python", ROOT / "bench/mlserver_peer.py", folder]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as process:

            def peer(callers: int) -> float:
                assert process.stdin and process.stdout
                print(callers, file=process.stdin, flush=True)
                return float(process.stdout.readline())

            def waiting() -> float:
                with fresh_model(client, "alarm") as model:
                    return CALLS / seconds(lambda: [model.observe([record]) for record in records])

            def many() -> float:
                with fresh_model(client, "alarm") as model:
                    return asyncio.run(_many(running.address, model.name, records))

            for task, ours, callers, target in (
                ("One row a call, waiting for each", waiting, 1, 1),
                (f"One row a call, {CALLERS} callers at once", many, CALLERS, 3),
            ):
                our_rate, peer_rate = side_by_side(ours, partial(peer, callers))
                yield Comparison(task, our_rate, "MLServer", peer_rate, target, "calls/s")


async def _many(address: str, name: str, records: list[dict[str, Any]]) -> float:
    async with AsyncClient(address) as client:
        model = await client.model(name)

        async def caller(share: list[dict[str, Any]]) -> None:
            for record in share:
                await model.observe([record])

        started = time.perf_counter()
        await asyncio.gather(*(caller(records[first::CALLERS]) for first in range(CALLERS)))
        return len(records) / (time.perf_counter() - started)
