"""What someone who was paged calls, through each interface, at two sizes of model and table."""

import subprocess
from collections.abc import Callable, Iterator
from functools import partial

import httpx
import pandas as pd

from bench.diffs import traffic_table
from bench.support import PROGRAM, Server, seconds, server
from prequent_client import Client, Model

_SIZES = (200_000, 2_000_000)
_FAULTY_ROWS = 10_000
_METRIC = "status=failed"
Steps = Iterator[tuple[str, Callable[[], object]]]


def on_call() -> Iterator[str]:
    """The shop's traffic, whose last rows have a slow gateway."""
    traffic, took = traffic_table("shop", days=13), dict[str, list[float]]()
    for rows in _SIZES:
        frame = traffic.slice(0, rows).to_pandas()
        frame.loc[rows - _FAULTY_ROWS :, "gateway_ms"] *= 3
        with server() as running, Client(running.address) as client:
            (model := client.create_model("shop", metrics=[_METRIC])).observe(frame)
            client.diff(frame[:2_000], frame[2_000:4_000], metric=_METRIC)  # loads the kernels
            for name, work in _steps(running, client, model, frame):
                took.setdefault(name, []).append(seconds(work))
    yield f"{'Seconds, by rows':<34}" + "".join(f"{rows:>12,}" for rows in _SIZES)
    for name, times in took.items():
        yield f"{name:<34}" + "".join(f"{each:>12.3f}" for each in times)


def _steps(running: Server, client: Client, model: Model, frame: pd.DataFrame) -> Steps:
    rows, alert = len(frame), model.alerts(state="open")[-1].id
    onset, halves = rows - _FAULTY_ROWS, (frame[: rows // 2], frame[rows // 2 :])
    before, after = (onset - 5 * _FAULTY_ROWS, onset), (onset, rows)
    start, middle, end = (frame.time[at].isoformat() for at in (0, rows // 2, rows - 1))
    files = [running.folder / name for name in ("before.csv", "after.csv")]
    for half, path in zip(halves, files, strict=True):
        half.to_csv(path, index=False)

    yield "client: diff of the halves", partial(client.diff, *halves, metric=_METRIC)
    yield "client: diff of the latest rows", partial(model.diff, before, after)
    yield "client: diff of the halves' times", partial(model.diff, (start, middle), (middle, end))
    yield "client: series by os", partial(model.series, _METRIC, by="os")
    yield "client: incidents", model.incidents

    with httpx.Client(base_url=running.http, trust_env=False, timeout=None) as web:

        def post(path: str, **given: object) -> Callable[[], object]:
            return lambda: web.post(path, **given).raise_for_status()

        def call(method: str, **fields: object) -> Callable[[], object]:
            return post(f"/prequent.v1.Prequent/{method}", json=fields)

        first, second = (path.read_bytes() for path in files)
        both = f"/v1/diff?before_bytes={len(first)}&before=a.csv&after=b.csv"
        yield "HTTP: diff of two CSV files", post(both, content=first + second)
        windows = f"before={before[0]}..{onset}&after={onset}.."
        yield "HTTP: diff of the latest rows", post(f"/v1/models/shop/diff?{windows}", json={})
        yield "HTTP: an alert's chart", call("GetTrace", model="models/shop", alert=alert)
        yield "HTTP: a column's chart", call("GetTrace", model="models/shop", measure="basket")
        yield "HTTP: urgent incidents", call("ListUrgentIncidents")

    def run(*arguments: object) -> Callable[[], object]:
        def finished() -> None:
            done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, check=False)
            assert done.returncode < 2, done.stderr  # `diff` gives 1 for a difference

        return finished

    remote = f"--server={running.address}"
    yield "CLI: diff of two CSV files", run("diff", *files, "--metric", _METRIC)
    yield "CLI: series by os", run("series", "shop", _METRIC, "--by", "os", remote)
    yield "CLI: mute", run("mute", "shop", "basket", remote)
    yield "client: mute", partial(model.mute, "shipping")
    yield "client: accept", partial(model.accept, alert)
    yield "client: update a budget", partial(model.update, time_per_false_alert="60d")
    yield "client: update `ignore`", partial(model.update, ignore=["os"])
