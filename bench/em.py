"""One pass of EM, against pyAgrum."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import pyagrum

from bench.support import (
    REPEATS,
    Comparison,
    draw_frame,
    network_path,
    seconds,
    server,
    with_blanks,
)
from prequent_client import Client

ROWS = 5_000
BLANK_SHARE = 0.1
PASSES = 5
"""Both sides go over the rows this often, and their fixed costs are spread over as many."""


def em() -> Iterator[Comparison]:
    frame = with_blanks(draw_frame("alarm", ROWS), BLANK_SHARE, seed=1)
    with server() as running, Client(running.address) as client:

        def ours(name: str) -> float:
            """From the request to the stored result, which includes reading the rows."""
            model = client.create_model(name, network=network_path("alarm"))
            model.observe(frame)
            taken = seconds(lambda: model.fit_em(max_passes=PASSES, tolerance=0).result())
            return taken / len(model.jobs()[0].result.objectives)

        ours("untimed")
        times = [ours(f"before-{turn}") for turn in range(REPEATS)]
        # The peer is too slow to repeat, so our turns surround its one.
        peer = _peer_seconds(frame.astype(object).fillna("?"), running.folder / "rows.csv")
        times += [ours(f"after-{turn}") for turn in range(REPEATS)]
    task = f"One EM pass, ALARM, {ROWS:,} rows, 10% blank"
    yield Comparison(task, ROWS / statistics.median(times), "pyAgrum", ROWS / peer, 200)


def _peer_seconds(frame: pd.DataFrame, path: Path) -> float:
    """Reading the rows is not timed, and EM starts from the true tables, with no noise."""
    network = pyagrum.loadBN(str(network_path("alarm")))
    frame.to_csv(path, index=False)
    pyagrum.setNumberOfThreads(1)
    learner = pyagrum.BNLearner(str(path), network, ["?"])
    learner.setNumberOfThreads(1)
    learner.useSmoothingPrior(1e-3)
    learner.useEMWithDiffCriterion(1e-12, 0.0)
    learner.EMsetMaxIter(PASSES - 1)  # it makes one more pass, to score its start
    learner.EMdisableEpsilon()
    return seconds(partial(learner.learnParameters, network)) / (learner.EMnbrIterations() + 1)
