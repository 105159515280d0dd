"""`diff` on real incidents whose rows it is told, and its speed against Evidently."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import mean

import pandas as pd
import pyarrow as pa

from bench.incident_scoring import read_cases
from bench.support import DATA, ROOT, SEED, Comparison, seconds, server, side_by_side, verdict
from bench.traffic import TRADES, simulate
from prequent_client import Client

WITH_CAUSES = ("smd", "asd", "petshop", "tennessee", "causrca")
MOST_EVENT_ROWS = 300
ROWS = 1_000_000
"""On each side, for the speed."""

_LEAST_FIRST = 0.8
_TRADE = "shop"


def told_window(sets: Sequence[str] = WITH_CAUSES) -> Iterator[str]:
    """How often a labelled cause is first in the ranking, and how often among its first three."""
    firsts = {}
    yield f"{'set':<11}{'events':>7}{'first':>7}{'in 3':>7}"
    with server() as running, Client(running.address) as client:
        for name in sets:
            if places := list(_places(client, DATA / "incidents" / name)):
                firsts[name], in_three = (mean(p < most for p in places) for most in (1, 3))
                yield f"{name:<11}{len(places):>7}{firsts[name]:>7.2f}{in_three:>7.2f}"
    if firsts.keys() == set(WITH_CAUSES):
        overall = mean(firsts.values())
        yield f"mean {overall:.3f}, target {_LEAST_FIRST} {verdict(overall >= _LEAST_FIRST)}"


def _places(client: Client, folder: Path) -> Iterator[float]:
    """For each event with labelled causes, the best place that one has in the ranking."""
    for case in read_cases(folder):
        rows = case.rows()
        for start, end, causes in case.events:
            if causes:
                after = rows[start : min(end, start + MOST_EVENT_ROWS)]
                ranking = client.diff(rows[: case.train], after).ranking
                yield next((at for at, name in enumerate(ranking) if name in causes), float("inf"))


def diff_speed() -> Iterator[Comparison]:
    """About six days of a shop's traffic a side. Both get the same data frames."""
    table, trade = traffic_table(_TRADE, days=13), TRADES[_TRADE]
    before, after = table.slice(0, ROWS).to_pandas(), table.slice(ROWS, ROWS).to_pandas()
    with (
        server() as running,
        Client(running.address) as client,
        evidently(before, after, trade.time, trade.id) as peer,
    ):
        ours, theirs = side_by_side(
            lambda: 2 * ROWS / seconds(lambda: client.diff(before, after)), peer
        )
    yield Comparison("diff of two million-row tables", ours, "Evidently", theirs, 5)


@contextmanager
def evidently(
    before: pd.DataFrame, after: pd.DataFrame, time: str, identifier: str
) -> Iterator[Callable[[], float]]:
    """Gives a way to run its drift report, in rows a second. It is spared those two columns."""
    with tempfile.TemporaryDirectory() as folder:
        before.to_parquet(Path(folder, "before.parquet"))
        after.to_parquet(Path(folder, "after.parquet"))
        python, script = ROOT / ".venv-evidently/bin/python", ROOT / "bench/evidently_peer.py"
        with subprocess.Popen(
            [python, script, folder, time, identifier],
            env=os.environ | {"DO_NOT_TRACK": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:

            def rate() -> float:
                assert process.stdin and process.stdout
                print(file=process.stdin, flush=True)
                return (len(before) + len(after)) / float(process.stdout.readline())

            yield rate


def traffic_table(trade: str, days: float) -> pa.Table:
    """At two rows a second, with text as a reader of files would give it."""
    table = pa.concat_tables(simulate(trade, rate=2, seed=SEED, days=days))
    fields = [f.with_type(getattr(f.type, "value_type", f.type)) for f in table.schema]
    return table.cast(pa.schema(fields))
