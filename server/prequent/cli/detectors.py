"""The commands that find strange rows."""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.groups import with_groups
from prequent.cli.row_queries import answers, finish
from prequent.cli.terminal import note, say, say_json, say_table
from prequent.errors import InvalidInput, LimitExceeded, counted

if TYPE_CHECKING:
    from prequent.tabular import Source
    from prequent.tabular.feeding import Feeder
    from prequent_client import AttachedDetector, Detection

Method = Annotated[
    str | None, Option(metavar="NAME", help="The detector; `prequent plugins` lists them.")
]
PluginOptions = Annotated[
    list[str] | None,
    Option("--option", metavar="NAME=VALUE", help="One of the detector's options. Repeatable."),
]
Seed = Annotated[int | None, Option(metavar="N", help="Seeds all chance.")]
ReferenceRows = Annotated[
    int | None, Option(min=0, metavar="ROWS", help="The latest rows that show what is usual.")
]
TimeLimit = Annotated[
    float | None, Option(metavar="SECONDS", help="What the detector may take on a batch (120).")
]
DetectorName = Annotated[
    str | None, Argument(metavar="[DETECTOR]", help="Its name, if the model has several.")
]


@with_groups
def detect(
    name: opt.ModelName,
    file: opt.File = "-",
    method: Method = None,
    options: PluginOptions = None,
    below: Annotated[
        float, Option(min=0, max=1, metavar="P", help="Only rows with a tail probability up to P.")
    ] = 1.0,
    seed: Seed = None,
    reference_rows: ReferenceRows = None,
    time_limit: TimeLimit = None,
    *,
    file_flags: opt.FileFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Say how strange each row of a file is, and which cells are to blame, as CSV."""
    import numpy as np
    import pyarrow as pa

    from prequent.cli.csv_output import CsvOutput
    from prequent.cli.reading import open_source
    from prequent.tabular.feeding import Feeder

    chosen = _chosen(options, seed=seed, reference_rows=reference_rows, time_limit=time_limit)
    output, rows = CsvOutput(), []
    preceding: list[dict[str, Any]] = []

    def ask(columns: dict[str, Any]) -> "Detection":
        found = model.detect(
            columns, method, skip_bad_rows=True, preceding=preceding or None, **chosen
        )
        if found.history:  # a run of rows may span two batches
            last = np.flatnonzero(~found.is_set_aside)[-found.history :]
            preceding[:] = [*preceding, *pa.table(columns).take(last).to_pylist()][-found.history :]
        return found

    with (
        open_source(file, file_flags.layout()) as source,
        connect(server) as client,
    ):
        feeder = Feeder(model := client.model(name), source, learn=False)
        for lines, _, found in answers(feeder, source, ask):
            shown = np.flatnonzero(found.tail <= below)
            columns = {source.unit: np.asarray(lines), "score": found.score, "tail": found.tail}
            if as_json:
                rows += [
                    {key: own[row] for key, own in columns.items()} | {"blamed": found.blame(row)}
                    for row in shown.tolist()
                ]
                continue
            columns |= {f"blamed_{place}": own for place, own in enumerate(found.blamed.T, 1)}
            output.write([(heading, own[shown]) for heading, own in columns.items()])
    finish(feeder.tally, "detections", rows, as_json)


def attach(
    name: opt.ModelName,
    method: Method = None,
    detector: Annotated[
        str | None, Option("--name", metavar="NAME", help="What to call it; the method by default.")
    ] = None,
    options: PluginOptions = None,
    refit_rows: Annotated[
        int | None, Option(metavar="ROWS", help="The most rows between two fits (20,000).")
    ] = None,
    recent_rows: Annotated[
        int | None, Option(metavar="ROWS", help="How far back `strangest` reaches (100,000).")
    ] = None,
    seed: Seed = None,
    reference_rows: ReferenceRows = None,
    time_limit: TimeLimit = None,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Have a detector score every row that a model is given from now on."""
    chosen = _chosen(options, seed=seed, reference_rows=reference_rows, time_limit=time_limit)
    with connect(server) as client:
        found = client.model(name).attach_detector(
            method, name=detector, refit_rows=refit_rows, recent_rows=recent_rows, **chosen
        )
    if as_json:
        say_json(found)
    else:
        say(f"The detector {found.name!r} follows {name!r} from row {found.first_row:,}.")


def detach(
    name: opt.ModelName,
    detector: DetectorName = None,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Remove an attached detector, and the rows that it kept."""
    with connect(server) as client:
        client.model(name).detach_detector(detector)
    say_json({"detached": True}) if as_json else say("Detached.")


def detectors(
    name: opt.ModelName, server: opt.Server = opt.DEFAULT_SERVER, as_json: opt.AsJson = False
) -> None:
    """List a model's attached detectors."""
    with connect(server) as client:
        found = client.model(name).detectors()
    if as_json:
        say_json(found)
        return
    say_table(
        ["name", "method", "scored", "skipped", "behind", "error"],
        ([d.name, d.method, d.rows_scored, d.rows_skipped, d.rows_behind, d.error] for d in found),
    )


def strangest(
    name: opt.ModelName,
    detector: DetectorName = None,
    count: Annotated[int, Option(min=1, metavar="N", help="How many rows, up to 100.")] = 10,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """List the strangest recent rows that an attached detector has seen."""
    with connect(server) as client:
        found = client.model(name).strangest(count, detector=detector)
    if as_json:
        say_json({"rows": found, "detector": found.detector})
        return
    say_table(
        ["row", "score", "tail", "to blame"],
        ([r.row, r.score, f"{r.tail:.2g}", _cells(r.cells, list(r.blamed))] for r in found),
    )
    _note_trouble(found.detector)


@with_groups
def find_rare(
    name: opt.ModelName,
    file: Annotated[str, Argument(metavar="FILE", help="The rows to search, at most 10,000.")],
    method: Method = None,
    options: PluginOptions = None,
    budget: Annotated[int, Option(min=1, metavar="N", help="The most questions to ask.")] = 50,
    *,
    file_flags: opt.FileFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Look for a rare class in a file, by asking you about as few rows as possible."""
    from prequent.cli.reading import open_source
    from prequent.tabular.feeding import Feeder

    if file == "-":
        raise InvalidInput("your answers come from stdin, so the rows must come from a file")
    with (
        open_source(file, file_flags.layout()) as source,
        connect(server) as client,
    ):
        feeder = Feeder(model := client.model(name), source, learn=False)
        pool = dict(_pool(feeder, source, model))
        lines, rows, unit = list(pool), list(pool.values()), source.unit

        def is_rare(row: int) -> bool:
            note(f"{unit} {lines[row]:,}: {_cells(rows[row], list(rows[row]))}")
            return _confirmed("Is it of the rare class? [y/n]")

        found = model.find_rare(rows, is_rare, budget, method=method, **_chosen(options))
    line = None if found.row is None else lines[found.row]
    if as_json:
        say_json({unit: line, "asked": [lines[row] for row in found.asked]})
    else:
        outcome = "No rare row was found" if line is None else f"A rare row is at {unit} {line:,}"
        say(f"{outcome}, after {counted(len(found.asked), 'question')}.")
    finish(feeder.tally, "", [], as_json=False)


def _pool(feeder: "Feeder", source: "Source", model: Any) -> Iterator[tuple[int, dict[str, Any]]]:
    """The rows that the model accepts, each after its line."""
    import pyarrow as pa

    from prequent_client.wire import MOST_POOL_ROWS

    latest: dict[str, Any] = {}

    def screen(columns: dict[str, Any]) -> "Detection":
        latest.clear()
        latest.update(columns)
        found: Detection = model.detect(columns, "surprise", skip_bad_rows=True, blamed_cells=0)
        return found

    for lines, kept, _ in answers(feeder, source, screen):
        if feeder.tally.accepted > MOST_POOL_ROWS:
            raise LimitExceeded(f"{source.name} has over {MOST_POOL_ROWS:,} rows; use a sample")
        rows = pa.table(latest).take(kept).to_pylist()
        yield from zip((int(lines[row]) for row in kept), rows, strict=True)


def _confirmed(question: str) -> bool:
    while True:
        note(question)
        if not (answer := sys.stdin.readline()):
            raise InvalidInput("the input ended before the question was answered")
        if (word := answer.strip().casefold()) in ("y", "yes", "n", "no"):
            return word.startswith("y")


def _chosen(options: Sequence[str] | None, **own: object) -> dict[str, Any]:
    return {"options": opt.plugin_options(options), **own}


def _cells(values: dict[str, Any], names: Sequence[str]) -> str:
    return ", ".join(f"{name}={'' if (v := values.get(name)) is None else v}" for name in names)


def _note_trouble(detector: "AttachedDetector") -> None:
    if detector.error:
        note(f"The detector is failing: {detector.error}")
    if detector.rows_skipped:
        note(f"It has skipped {counted(detector.rows_skipped, 'row')}.")
    if detector.rows_behind:
        note(f"It has {counted(detector.rows_behind, 'row')} yet to score.")
