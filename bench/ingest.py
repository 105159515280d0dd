"""Score-then-learn throughput, against Vowpal Wabbit."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import vowpalwabbit

from bench.support import Comparison, draw_frame, fresh_model, seconds, server, side_by_side
from prequent_client import Client, Model

_VW = "--quiet --loss_function logistic"


def _vw_lines(frame: pd.DataFrame) -> list[str]:
    """The first column is the one target, and every other is a feature."""
    labels = np.where(frame.iloc[:, 0].cat.codes == 0, "1 |", "-1 |")
    features = [
        np.array([f"{name}={state}" for state in column.cat.categories], object)[column.cat.codes]
        for name, column in frame.iloc[:, 1:].items()
    ]
    return list(map(" ".join, zip(labels, *features, strict=True)))


def _frame_task(network: str, rows: int, target: float) -> Comparison:
    frame = draw_frame(network, rows)
    with (
        tempfile.TemporaryDirectory() as folder,
        server() as running,
        Client(running.address) as client,
    ):
        with Path(folder, "rows").open("w") as file:
            for start in range(0, rows, 100_000):
                print(*_vw_lines(frame[start : start + 100_000]), sep="\n", file=file)

        def ours() -> float:
            with fresh_model(client, network) as model:
                return rows / seconds(lambda: model.observe(frame))

        def peer() -> float:
            arguments = f"-d {folder}/rows --cache_file {folder}/cache {_VW}"
            return rows / seconds(lambda: vowpalwabbit.Workspace(arguments).finish())

        our_rate, peer_rate = side_by_side(ours, peer)
    task = f"Score then learn, {network.upper()}, {rows:,} rows"
    return Comparison(task, our_rate, "Vowpal Wabbit", peer_rate, target)


def alarm() -> Iterator[Comparison]:
    yield _frame_task("alarm", 1_000_000, 4)


def andes() -> Iterator[Comparison]:
    yield _frame_task("andes", 1_000_000, 2)


def writer() -> Iterator[Comparison]:
    frame = draw_frame("alarm", 200_000)
    records, lines = frame.to_dict("records"), _vw_lines(frame)
    with server() as running, Client(running.address) as client:

        def write(model: Model) -> None:
            with model.writer() as rows:
                for record in records:
                    rows.write(record)

        def learn(workspace: vowpalwabbit.Workspace) -> None:
            for line in lines:
                workspace.learn(line)

        def ours() -> float:
            with fresh_model(client, "alarm") as model:
                return len(records) / seconds(lambda: write(model))

        def peer() -> float:
            workspace = vowpalwabbit.Workspace(_VW)
            return len(lines) / seconds(lambda: learn(workspace))

        our_rate, peer_rate = side_by_side(ours, peer)
    yield Comparison("Dict rows through writer()", our_rate, "Vowpal Wabbit", peer_rate, 1.5)
