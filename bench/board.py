"""Every feature through every interface, on a small input and on large ones of four shapes.

There is no peer here. The point is to find a cell of the board that is far slower than its job.
"""

import json
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import grpc
import httpx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bench.support import PROGRAM, SEED, Server, seconds, server, with_blanks
from prequent_client import Client, Model
from prequent_client.v1 import rows_pb2, service_pb2_grpc

_PLAIN_CELLS = 500_000
"""How many cells go in one message as text or JSON."""
_ASKED_CELLS = 1_000_000
"""How many cells the calls that answer for each row are given."""

Steps = Iterator[tuple[str, int, Callable[[], object]]]
"""Each step's name, the rows that it handles, and its work."""


@dataclass(frozen=True)
class Case:
    name: str
    frame: pd.DataFrame
    options: dict[str, Any] = field(default_factory=dict)

    def head(self, cells: int) -> pd.DataFrame:
        return self.frame[: cells // self.frame.shape[1]]


def small() -> Iterator[str]:
    return _run(Case("small", draw_mixed(3_000, 8)))


def wide() -> Iterator[str]:
    return _run(Case("1,000 columns", draw_mixed(20_000, 1_000)))


def long() -> Iterator[str]:
    return _run(Case("10M rows", draw_mixed(10_000_000, 8)))


def strings() -> Iterator[str]:
    return _run(Case("plain strings", draw_mixed(500_000, 40, numbers=False).astype(object)))


def states() -> Iterator[str]:
    frame = draw_mixed(500_000, 8, numbers=False)
    shops = [f"shop {number}" for number in range(10_000)]
    frame["c0"] = pd.Categorical.from_codes(
        np.random.default_rng(SEED).integers(len(shops), size=len(frame)), shops
    )
    variables = {name: list(column.cat.categories) for name, column in frame.items()}
    edges = [("c0", "c1"), *((f"c{n - 1}", f"c{n}") for n in range(2, 8))]
    return _run(Case("10,000 states", frame, {"variables": variables, "edges": edges}))


def draw_mixed(rows: int, width: int, numbers: bool = True) -> pd.DataFrame:
    """Each column follows an earlier one. Every other column holds numbers."""
    random, hidden, columns = np.random.default_rng(SEED), [], {}
    for column in range(width):
        values = random.standard_normal(rows, np.float32)
        if column:
            values = 0.6 * values + 0.8 * hidden[random.integers(max(column - 5, 0), column)]
        hidden.append(values)
        levels = pd.Categorical.from_codes(np.digitize(values, [-0.5, 0.5]), ["low", "mid", "high"])
        columns[f"c{column}"] = values.astype(float).round(3) if numbers and column % 2 else levels
    return pd.DataFrame(columns)


def _run(case: Case) -> Iterator[str]:
    with server() as running, Client(running.address) as client:
        model = client.create_model("board", **case.options)
        for interface, steps in (
            ("client", _client(case, client, model, running.folder)),
            ("protobuf", _protobuf(case, running)),
            ("HTTP", _http(case, running)),
            ("CLI", _command_line(case, running)),
        ):
            for name, rows, work in steps:
                spent = seconds(work)
                pace = f"{rows * case.frame.shape[1] / spent / 1e6:>9.2f}M cells/s" if rows else ""
                yield f"{case.name:<15}{interface:<10}{name:<22}{spent:>8.3f} s{pace}"


def _asked(case: Case) -> pd.DataFrame:
    return with_blanks(case.head(_ASKED_CELLS), 0.05, SEED)


def _client(case: Case, client: Client, model: Model, folder: Path) -> Steps:
    frame, asked = case.frame, _asked(case)
    records, saved = case.head(_PLAIN_CELLS).to_dict("records"), folder / "board.prequent"

    def write() -> None:
        with model.writer() as writer:
            for record in records:
                writer.write(record)

    yield "observe, from nothing", len(frame), partial(model.observe, frame)
    yield "observe", len(frame), partial(model.observe, frame)
    yield "observe, 5% blank", len(asked), partial(model.observe, asked)
    yield "observe dicts", len(records), partial(model.observe, records)
    yield "writer", len(records), write
    yield "100 single rows", 100, lambda: [model.observe(record) for record in records[:100]]
    yield "score", len(frame), partial(model.score, frame)
    for name, work in {
        "monitors": model.monitors,
        "table": partial(model.table, "c1"),
        "history": model.history,
        "alerts": model.alerts,
        "query": partial(model.query, ["c0", "c2"], evidence={"c4": "low"}),
        "explain": partial(model.explain, records[0]),
    }.items():
        yield name, 0, work
    yield "posteriors", len(asked[:1_000]), partial(model.posteriors, asked[:1_000])
    for name, work in {
        "predict": partial(model.predict, asked, "c2"),
        "impute": partial(model.impute, asked),
        "detect": partial(model.detect, asked),
        "sample": partial(model.sample, len(asked), seed=1),
    }.items():
        yield name, len(asked), work
    yield "hill climbing", 0, lambda: model.search("hill_climbing").result()
    yield "one EM pass", 0, lambda: model.fit_em(max_passes=1, report_only=True).result()
    yield "export", 0, partial(model.export, saved)
    yield "import", 0, partial(client.import_model, "copy", saved)
    yield "rollback", 0, lambda: model.rollback(model.info().rows - 1_000)


def _protobuf(case: Case, running: Server) -> Steps:
    rows = case.head(_PLAIN_CELLS)
    as_cells = rows_pb2.Rows(columns=rows.columns, cells=rows.astype(str).to_numpy().ravel())
    as_records = rows_pb2.Rows()
    for record in rows.to_dict("records"):
        as_records.records.add().update(record)
    with grpc.insecure_channel(running.address) as channel:
        stub = service_pb2_grpc.PrequentStub(channel)
        for name, message in (("observe cells", as_cells), ("observe records", as_records)):
            request = rows_pb2.ObserveRequest(model="models/board", rows=message)
            yield name, len(rows), partial(stub.Observe, request)


def _http(case: Case, running: Server) -> Steps:
    rows = case.head(_PLAIN_CELLS)
    with httpx.Client(base_url=running.http, trust_env=False, timeout=None) as web:

        def post(path: str, body: bytes) -> Callable[[], object]:
            return lambda: web.post(path, content=body).raise_for_status()

        def call(method: str, **fields: object) -> Callable[[], object]:
            body = json.dumps({"model": "models/board", **fields}).encode()
            return post(f"/prequent.v1.Prequent/{method}", body)

        given = {"records": rows.to_dict("records")}
        yield "observe records", len(rows), call("Observe", rows=given)
        yield "predict", len(rows), call("Predict", rows=given, target="c2")
        yield "monitors", 0, call("GetMonitors")
        yield "table", 0, call("GetTable", node="c1")
        file = _saved(case.frame, running.folder / "rows.csv")
        yield "post a CSV file", len(case.frame), post("/v1/models/board/rows", file.read_bytes())


def _command_line(case: Case, running: Server) -> Steps:
    def run(*arguments: object) -> Callable[[], object]:
        command = [PROGRAM, *map(str, arguments)]
        return partial(subprocess.run, command, check=True, capture_output=True)

    asked, whole = _asked(case), running.folder / "rows.csv"
    part, server = _saved(asked, running.folder / "asked.csv"), f"--server={running.address}"
    yield "--help", 0, run("--help")
    yield "watch", len(case.frame), run("watch", whole)
    yield "observe", len(case.frame), run("observe", "board", whole, server)
    asked.to_json(lines := running.folder / "asked.jsonl", orient="records", lines=True)
    yield "observe JSON Lines", len(asked), run("observe", "board", lines, server)
    for command in ("score", "impute", "detect"):
        yield command, len(asked), run(command, "board", part, server)
    yield "predict", len(asked), run("predict", "board", "c2", part, server)
    yield "sample", len(asked), run("sample", "board", len(asked), server)
    yield "monitors", 0, run("monitors", "board", server)


def _saved(frame: pd.DataFrame, path: Path) -> Path:
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path)
    return path
