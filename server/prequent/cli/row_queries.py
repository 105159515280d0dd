"""The commands that ask a model about the rows of a file."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Option

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.groups import with_groups
from prequent.cli.terminal import note, progress, say, say_json, say_table
from prequent.errors import InvalidInput, counted, quoted

if TYPE_CHECKING:
    from prequent.tabular import Source
    from prequent.tabular.feeding import Feeder, Tally
    from prequent_client import Detection, Posteriors, Prediction

_Found = TypeVar("_Found", "Posteriors", "Prediction", "Detection")
_REASONS_SHOWN = 5


@with_groups
def posteriors(
    name: opt.ModelName,
    file: opt.File = "-",
    nodes: Annotated[
        list[str] | None, Option("--node", metavar="NAME", help="Only this node. Repeatable.")
    ] = None,
    *,
    file_flags: opt.FileFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Give the distribution of every blank cell in a file, as CSV."""
    import numpy as np

    from prequent.cli.csv_output import CsvOutput
    from prequent.cli.reading import open_source
    from prequent.tabular.feeding import Feeder

    output, rows = CsvOutput(), []
    with (
        open_source(file, file_flags.layout()) as source,
        connect(server) as client,
    ):
        feeder = Feeder(model := client.model(name), source, learn=False)
        for lines, kept, found in answers(
            feeder,
            source,
            lambda columns: model.posteriors(
                columns, nodes, skip_bad_rows=True, bookmark=feeder.bookmark
            ),
        ):
            if as_json:
                rows += [{source.unit: lines[row], "posteriors": found[row]} for row in kept]
                continue
            # A line of output for each state of each blank cell, so the header never changes.
            pairs = np.array([(n, s) for n, own in found.states.items() for s in own], object)
            is_blank = np.column_stack([found.blank[node][kept] for node in pairs[:, 0]])
            row, pair = np.nonzero(is_blank)
            chances = np.hstack(list(found.probabilities.values()))[kept][is_blank]
            output.write(
                [
                    (source.unit, np.asarray(lines)[kept][row]),
                    ("node", pairs[pair, 0]),
                    ("state", pairs[pair, 1]),
                    ("probability", chances),
                ]
            )
    finish(feeder.tally, "posteriors", rows, as_json)


@with_groups
def predict(
    name: opt.ModelName,
    target: Annotated[str, Argument(metavar="TARGET", help="The column to predict.")],
    file: opt.File = "-",
    costs: Annotated[
        list[str] | None,
        Option(
            "--cost",
            metavar="TRUTH->DECISION=COST",
            help="Decide by least expected cost. Other mistakes cost 1. Repeatable.",
        ),
    ] = None,
    *,
    file_flags: opt.FileFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Predict one column in each row of a file, as CSV."""
    import numpy as np

    from prequent.cli.csv_output import CsvOutput
    from prequent.cli.reading import open_source
    from prequent.tabular.feeding import Feeder

    named_costs, output, rows = _costs(costs or ()), CsvOutput(), []
    classes: list[str] = []
    with (
        open_source(file, file_flags.layout()) as source,
        connect(server) as client,
    ):
        feeder = Feeder(model := client.model(name), source, learn=False)
        for lines, kept, found in answers(
            feeder,
            source,
            lambda columns: model.predict(
                columns, target, costs=named_costs, skip_bad_rows=True, bookmark=feeder.bookmark
            ),
        ):
            columns = {source.unit: np.asarray(lines), "state": found.states}
            if found.expected_costs is not None:
                columns["expected_cost"] = found.expected_costs
            if as_json:
                rows += [
                    {key: own[row] for key, own in columns.items()} | {"probabilities": found[row]}
                    for row in kept
                ]
                continue
            if (classes := classes or found.classes) != found.classes:
                raise InvalidInput(
                    f"the states of {quoted(target)} changed while the file was read, and no "
                    "longer fit the header; run this again, or use --json"
                )
            columns |= {
                f"p({s})": own for s, own in zip(classes, found.probabilities.T, strict=True)
            }
            output.write([(heading, own[kept]) for heading, own in columns.items()])
    finish(feeder.tally, "predictions", rows, as_json)


def explain(
    name: opt.ModelName,
    cells: Annotated[list[str], Argument(metavar="NAME=VALUE...", help="The row's cells.")],
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Show how surprising each cell of one row is, and what was expected there."""
    row = opt.assignments("a cell", cells, "rain=yes")
    with connect(server) as client:
        found = client.model(name).explain(row)
    if as_json:
        say_json({"cells": found, **vars(found)})
        return
    say_table(
        ["node", "state", "surprise", "expected", "its probability"],
        (
            [node, cell.state, cell.surprise, cell.expected, cell.probabilities[cell.expected]]
            for node, cell in found.items()
        ),
    )
    if found.log_score is not None:
        say(f"Log score of the row: {found.log_score:.3f}.")
    if found.conflict is not None:
        say(f"Conflict: {found.conflict:.3f}. Above 0, the cells disagree.")
    if found.impossible:
        say("The row hits a probability of zero, which counts here as 1e-12.")


def answers(
    feeder: "Feeder", source: "Source", ask: Callable[[dict[str, Any]], _Found]
) -> Iterator[tuple[Sequence[int], list[int], _Found]]:
    """For each batch: its lines, the rows that could be answered, and the answer."""
    from prequent.tabular import Problem

    tally = feeder.tally
    with progress("Answering") as advance:
        for batch, _ in feeder.usable(source.batches()):
            found = ask(batch.columns)
            kept = (~found.is_set_aside).nonzero()[0].tolist()
            tally.accepted += len(kept)
            tally.set_aside += len(found) - len(kept)
            tally.keep_reasons(Problem(batch.lines[b.index], b.reason) for b in found.bad_rows)
            advance(tally.rows, source.share)
            if kept:
                yield batch.lines, kept, found


def finish(
    tally: "Tally", key: str, rows: list[dict[str, Any]], as_json: bool, **more: Any
) -> None:
    if as_json:
        counts = tally.as_json()
        shown = ("rows", "accepted", "set_aside", "bad_rows", "unknown_columns")
        say_json({field: counts[field] for field in shown} | more | {key: rows})
    if tally.set_aside:
        note(f"{counted(tally.set_aside, 'row')} set aside, with no answer:")
        for problem in tally.problems[:_REASONS_SHOWN]:
            note(f"  {tally.unit} {problem.line:,}: {problem.reason}")


def _costs(texts: Sequence[str]) -> dict[str, dict[str, float]]:
    costs: dict[str, dict[str, float]] = {}
    for text in texts:
        states, _, cost = text.rpartition("=")
        try:
            truth, decision = states.split("->")
            costs.setdefault(truth.strip(), {})[decision.strip()] = float(cost)
        except ValueError:
            raise InvalidInput(
                f"--cost is written like 'yes->no=5', in quotes, not {quoted(text)}"
            ) from None
    return costs
