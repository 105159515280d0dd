"""The commands that find strange rows."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from prequent.cli import options as opt
from prequent.cli.commands.plugins import Method, PluginOptions, plugin_options
from prequent.cli.connection import connect
from prequent.cli.output.terminal import note, say, say_json, say_table
from prequent.cli.output.wording import note_set_aside
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, LimitExceeded, counted

if TYPE_CHECKING:
    from prequent.cli.answering import AskedFile
    from prequent_client import AttachedDetector, Detection

DetectorName = Annotated[
    str | None, Argument(metavar="[DETECTOR]", help="Its name, if the model has several.")
]


@dataclass(frozen=True)
class DetectorFlags:
    method: Method = None
    options: PluginOptions = None
    seed: Annotated[int | None, Option(metavar="N", help="Seeds all chance.")] = None
    reference_rows: Annotated[
        int | None, Option(min=0, metavar="ROWS", help="The latest rows that show what is usual.")
    ] = None
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="What the detector may take on a batch (120).")
    ] = None

    def keywords(self) -> dict[str, Any]:
        return vars(self) | {"options": plugin_options(self.options)}


@command(Topic.CELLS)
def detect(
    name: opt.ModelName,
    sources: opt.SourcesOrStdin = None,
    below: Annotated[
        float, Option(min=0, max=1, metavar="P", help="Only rows with a tail probability up to P.")
    ] = 1.0,
    *,
    detector_flags: DetectorFlags,
    file_flags: opt.FileFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Say how strange each row of a file is, and which cells are to blame, as CSV.

    The columns are line, score, tail and blamed_1 to blamed_3. The JSON has detections.
    """
    import numpy as np
    import pyarrow as pa

    from prequent.cli.answering import Output, asking

    chosen = detector_flags.keywords()
    output = Output("detections", as_json)
    preceding: list[dict[str, Any]] = []

    def ask(columns: dict[str, Any]) -> "Detection":
        found = asked.model.detect(
            columns, skip_bad_rows=True, preceding=preceding or None, **chosen
        )
        if found.history:  # a run of rows may span two batches
            last = np.flatnonzero(~found.is_set_aside)[-found.history :]
            preceding[:] = [*preceding, *pa.table(columns).take(last).to_pylist()][-found.history :]
        return found

    with asking(name, sources, file_flags, server) as asked:
        for batch, _, found in asked.answers(ask):
            places = asked.source.origins.columns(batch.lines)
            output.add(
                np.flatnonzero(found.tail <= below),
                places | {"score": found.score, "tail": found.tail},
                {f"blamed_{place}": blamed for place, blamed in enumerate(found.blamed.T, 1)},
                ("blamed", found.blame),
            )
    output.finish(asked.tally)


@command(Topic.CELLS)
def attach(
    name: opt.ModelName,
    detector: Annotated[
        str | None, Option("--name", metavar="NAME", help="What to call it; the method by default.")
    ] = None,
    refit_rows: Annotated[
        int | None, Option(metavar="ROWS", help="The most rows between two fits (20,000).")
    ] = None,
    recent_rows: Annotated[
        int | None, Option(metavar="ROWS", help="How far back `strangest` reaches (100,000).")
    ] = None,
    *,
    detector_flags: DetectorFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Have a detector score every row that a model is given from now on."""
    chosen = detector_flags.keywords()
    with connect(server) as client:
        found = client.model(name).attach_detector(
            name=detector, refit_rows=refit_rows, recent_rows=recent_rows, **chosen
        )
    if as_json:
        say_json(found)
    else:
        say(f"The detector {found.name!r} follows {name!r} from row {found.first_row:,}.")


@command(Topic.CELLS)
def detach(
    name: opt.ModelName,
    detector: DetectorName = None,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Remove an attached detector, and the rows that it kept."""
    with connect(server) as client:
        client.model(name).detach_detector(detector)
    if as_json:
        say_json({"detached": True})
    else:
        say("Detached.")


@command(Topic.CELLS)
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


@command(Topic.CELLS)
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


@command(Topic.CELLS)
def find_rare(
    name: opt.ModelName,
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="The rows to search, at most 10,000.")
    ],
    method: Method = None,
    options: PluginOptions = None,
    budget: Annotated[int, Option(min=1, metavar="N", help="The most questions to ask.")] = 50,
    *,
    file_flags: opt.FileFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Look for a rare class in a file, by asking you about as few rows as possible."""
    from prequent.cli.answering import asking

    if "-" in sources:
        raise InvalidInput("your answers come from stdin, so the rows must come from a file")
    chosen = plugin_options(options)
    with asking(name, sources, file_flags, server) as asked:
        lines, rows = _pool(asked)
        origins = asked.source.origins

        def is_rare(row: int) -> bool:
            note(f"{origins.place(lines[row])}: {_cells(rows[row], list(rows[row]))}")
            return _confirmed("Is it of the rare class? [y/n]")

        found = asked.model.find_rare(rows, is_rare, budget, method=method, options=chosen)
    line = None if found.row is None else lines[found.row]
    if as_json:
        places = origins.columns([lines[row] for row in found.asked])
        files = {"asked_files": places["file"]} if origins.files else {}
        say_json(origins.fields(line) | {"asked": places[origins.unit]} | files)
    else:
        outcome = (
            "No rare row was found" if line is None else f"A rare row is at {origins.place(line)}"
        )
        say(f"{outcome}, after {counted(len(found.asked), 'question')}.")
    note_set_aside(asked.tally, "with no answer")


def _pool(asked: "AskedFile") -> tuple[list[int], list[dict[str, Any]]]:
    """The lines and cells of the rows that the model accepts."""
    import pyarrow as pa

    from prequent_client.transport.wire import MOST_POOL_ROWS

    screen = partial(asked.model.detect, method="surprise", skip_bad_rows=True, blamed_cells=0)
    lines, rows = [], []
    for batch, kept, _ in asked.answers(screen):
        if asked.tally.accepted > MOST_POOL_ROWS:
            raise LimitExceeded(
                f"{asked.source.name} has over {MOST_POOL_ROWS:,} rows; use a sample"
            )
        lines += [batch.lines[row] for row in kept.tolist()]
        rows += pa.table(batch.columns).take(kept).to_pylist()
    return lines, rows


def _confirmed(question: str) -> bool:
    while True:
        note(question)
        if not (answer := sys.stdin.readline()):
            raise InvalidInput("the input ended before the question was answered")
        if (word := answer.strip().casefold()) in ("y", "yes", "n", "no"):
            return word.startswith("y")


def _cells(values: dict[str, Any], names: Sequence[str]) -> str:
    return ", ".join(f"{name}={'' if (v := values.get(name)) is None else v}" for name in names)


def _note_trouble(detector: "AttachedDetector") -> None:
    if detector.error:
        note(f"The detector is failing: {detector.error}")
    if detector.rows_skipped:
        note(f"It has skipped {counted(detector.rows_skipped, 'row')}.")
    if detector.rows_behind:
        note(f"It has {counted(detector.rows_behind, 'row')} yet to score.")
