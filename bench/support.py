"""Networks, rows drawn from them, a server to send them to, and ways to time it."""

import graphlib
import gzip
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from prequent.network.compiled import Codes
from prequent.network.files import read_network
from prequent.network.priors import Network
from prequent_client import Client, Model

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("PREQUENT_TEST_DATA", ROOT.parent / "shared" / "data"))
SEED = int(os.environ.get("PREQUENT_BENCH_SEED", "2027"))
PROGRAM = Path(sys.executable).with_name("prequent")
REPEATS = 5


@dataclass(frozen=True)
class Comparison:
    task: str
    ours: float
    peer_name: str
    peer: float
    target: float
    unit: str = "rows/s"

    def __str__(self) -> str:
        ratio = self.ours / self.peer
        return (
            f"{self.task:<42}{self.ours:>11,.0f} {self.unit:<8}{self.peer_name:>14}"
            f"{self.peer:>11,.0f}{ratio:>8.2f}x  target {self.target:g}x "
            f"{verdict(ratio >= self.target)}"
        )


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def network_path(name: str) -> Path:
    return next((DATA / "networks").glob(f"{name}.bif*"))


def load_network(name: str) -> Network:
    content = (path := network_path(name)).read_bytes()
    return read_network(gzip.decompress(content) if path.suffix == ".gz" else content, "bif")


def draw_codes(network: Network, rows: int, random: np.random.Generator) -> Codes:
    graph = network.graph
    codes = np.zeros((len(graph.names), rows), np.int16)
    for node in graphlib.TopologicalSorter(dict(enumerate(graph.parents))).static_order():
        configuration = np.zeros(rows, np.int64)
        for parent in graph.parents[node]:
            configuration = configuration * graph.sizes[parent] + codes[parent]
        draws = random.random(rows)
        for bound in network.tables[node].cumsum(axis=1).T[:-1]:
            codes[node] += draws >= bound[configuration]
    return codes


def to_frame(network: Network, codes: Codes) -> pd.DataFrame:
    pairs = zip(network.graph.variables, codes, strict=True)
    return pd.DataFrame(
        {v.name: pd.Categorical.from_codes(column, v.states) for v, column in pairs}
    )


def draw_frame(name: str, rows: int, seed: int = 0) -> pd.DataFrame:
    network = load_network(name)
    return to_frame(network, draw_codes(network, rows, np.random.default_rng(seed)))


def with_blanks(frame: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


@contextmanager
def fresh_model(client: Client, network: str, **options: object) -> Iterator[Model]:
    """Deleted afterwards, or its snapshots and trims would take cores from the peer's turn."""
    model = client.create_model(uuid.uuid4().hex, network=network_path(network), **options)
    yield model
    client.delete_model(model.name)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def side_by_side(*runs: Callable[[], float]) -> list[float]:
    """Each run's median rate. They take turns, after one untimed turn each."""
    rates = [[run() for run in runs] for _ in range(REPEATS + 1)][1:]
    return np.median(rates, axis=0).tolist()


@contextmanager
def repeating(*steps: Callable[[], object], pause: float = 0.0) -> Iterator[None]:
    """Repeat each step on a thread of its own, for as long as the block lasts."""
    ended = threading.Event()

    def repeat(step: Callable[[], object]) -> None:
        while not ended.wait(pause):
            step()

    with ThreadPoolExecutor(len(steps)) as threads:
        running = threads.map(repeat, steps)
        try:
            yield
        finally:
            ended.set()
        list(running)  # raises what any step did


@dataclass(frozen=True)
class Server:
    address: str
    http: str
    process: subprocess.Popen[str]
    folder: Path

    def memory_bytes(self, with_workers: bool = False) -> int:
        process = psutil.Process(self.process.pid)
        total = process.memory_info().rss
        for worker in process.children() if with_workers else ():
            with suppress(psutil.NoSuchProcess):
                total += worker.memory_info().rss
        return total

    def disk_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.folder.iterdir())

    @contextmanager
    def peak_memory(self, pause: float, with_workers: bool = False) -> Iterator[Callable[[], int]]:
        """Gives a way to ask for the most `memory_bytes` since the block began."""
        seen = [self.memory_bytes(with_workers)]
        with repeating(lambda: seen.append(self.memory_bytes(with_workers)), pause=pause):
            yield lambda: max(seen)


@contextmanager
def server(folder: Path | None = None, db: str | None = None, feed: str = "") -> Iterator[Server]:
    """`prequent serve` with its default settings, on a free port."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = folder or Path(scratch)
        settings = {"PREQUENT_LISTEN": "127.0.0.1:0", "PREQUENT_DB": db or str(folder / "bench.db")}
        with subprocess.Popen(
            [PROGRAM, "serve", "--json", *(["--feed", feed] if feed else [])],
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as process:
            try:
                assert process.stdout
                ready = json.loads(process.stdout.readline())
                yield Server(ready["address"], ready["http"], process, folder)
            finally:
                process.terminate()
