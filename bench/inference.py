"""Posteriors, blank cells and node monitors, against pyAgrum."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyagrum

from bench.support import (
    Comparison,
    draw_codes,
    fresh_model,
    load_network,
    network_path,
    seconds,
    server,
    side_by_side,
    to_frame,
)
from prequent_client import Client

# Which is faster depends on the network and the task, so both run and the better one counts.
_ENGINES = (pyagrum.ShaferShenoyInference, pyagrum.LazyPropagation)
_NODE_MONITOR_TARGET = 100_000


def _frame(name: str, rows: int, blank: float) -> pd.DataFrame:
    network, random = load_network(name), np.random.default_rng(0)
    codes = draw_codes(network, rows, random)
    codes[random.random(codes.shape) < blank] = -1
    return to_frame(network, codes)


def _pyagrum_runs(
    name: str, frame: pd.DataFrame, ask: Callable[[Any, list[int]], object]
) -> list[Callable[[], float]]:
    """One engine serves every row, on one thread, with evidence already turned into numbers."""
    network = pyagrum.loadBN(str(network_path(name)))
    nodes = [network.idFromName(column) for column in frame]
    codes = np.column_stack([frame[column].cat.codes for column in frame]).tolist()
    observed = [{n: c for n, c in zip(nodes, row, strict=True) if c >= 0} for row in codes]
    rows = [(evidence, [node for node in nodes if node not in evidence]) for evidence in observed]

    def run_with(kind: Any) -> Callable[[], float]:
        engine = kind(network)
        engine.setNumberOfThreads(1)

        def answer() -> None:
            for evidence, blanks in rows:
                engine.setEvidence(evidence)
                ask(engine, blanks)

        # The engine does not keep its network alive.
        return lambda _network=network: len(rows) / seconds(answer)

    return list(map(run_with, _ENGINES))


def _all_posteriors(engine: Any, blanks: list[int]) -> None:
    engine.makeInference()
    for node in blanks:
        engine.posterior(node)


def _posteriors(client: Client, name: str, rows: int, peer_rows: int, target: float) -> Comparison:
    frame = _frame(name, rows, blank=0.75)
    model = client.create_model(name, network=network_path(name))
    ours, *peers = side_by_side(
        lambda: rows / seconds(lambda: model.posteriors(frame)),
        *_pyagrum_runs(name, frame[:peer_rows], _all_posteriors),
    )
    task = f"All posteriors, 25% evidence, {name.upper()}"
    return Comparison(task, ours, "pyAgrum", max(peers), target)


def posteriors() -> Iterator[Comparison]:
    with server() as running, Client(running.address) as client:
        yield _posteriors(client, "alarm", 30_000, 100, 50)
        yield _posteriors(client, "hepar2", 15_000, 50, 50)
        yield _posteriors(client, "andes", 500, 20, 5)


def _learning(
    client: Client, name: str, frame: pd.DataFrame, **options: Any
) -> Callable[[], float]:
    def run() -> float:
        with fresh_model(client, name, **options) as model:
            return len(frame) / seconds(lambda: model.observe(frame))

    return run


def blanks() -> Iterator[Comparison]:
    """pyAgrum only scores the rows, and learns nothing."""
    for name in ("alarm", "insurance", "hailfinder", "hepar2"):
        frame = _frame(name, 200_000, blank=0.1)
        runs = _pyagrum_runs(name, frame[:500], lambda engine, _: engine.evidenceProbability())
        with server() as running, Client(running.address) as client:
            ours, *peers = side_by_side(_learning(client, name, frame), *runs)
        task = f"Score then learn, 10% blank, {name.upper()}"
        yield Comparison(task, ours, "pyAgrum", max(peers), 100)


def node_monitors() -> Iterator[Comparison | str]:
    frame = _frame("alarm", 100_000, blank=0)
    with server() as running, Client(running.address) as client:
        [ours] = side_by_side(_learning(client, "alarm", frame, node_monitors="all"))
    task = "Score then learn, all node monitors, ALARM"
    yield Comparison(task, ours, "fixed target", _NODE_MONITOR_TARGET, 1)
    yield "  The peer, R bnmonitor, is not run."
