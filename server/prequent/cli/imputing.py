"""The commands that fill a file's blank cells, pool what the copies show, and report on blanks."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.groups import with_groups
from prequent.cli.row_queries import finish
from prequent.cli.terminal import note, progress, say, say_json, say_table
from prequent.errors import InvalidInput, counted, quoted

if TYPE_CHECKING:
    from prequent.tabular import Batch, Source
    from prequent.tabular.feeding import Feeder
    from prequent_client import Imputation

_COPY = "imputation"


@with_groups
def impute(
    name: opt.ModelName,
    file: opt.File = "-",
    method: Annotated[
        str | None, Option(metavar="NAME", help="An imputer that `prequent plugins` lists.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--option", metavar="NAME=VALUE", help="An option of the imputer. Repeatable."),
    ] = None,
    rule_out: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE[&NAME=VALUE]",
            help="A value, or a combination, that no filled row may hold. Repeatable.",
        ),
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option("--column", metavar="NAME", help="Fill only this column. Repeatable."),
    ] = None,
    copies: Annotated[
        int, Option(min=1, metavar="N", help="Several drawn copies, numbered in a first column.")
    ] = 1,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add a column p(NAME) for each that can be filled.")
    ] = False,
    seed: Annotated[int, Option(metavar="N", help="Fixes the draws.")] = 0,
    reference_rows: Annotated[
        int | None, Option(metavar="ROWS", help="The model's last rows to learn from (20,000).")
    ] = None,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="For each block of rows and copy (300).")
    ] = None,
    *,
    file_flags: opt.FileFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Fill the blank cells of a file, and print it as CSV."""
    import pyarrow as pa

    from prequent.cli.csv_output import CsvOutput
    from prequent.cli.reading import open_source
    from prequent.tabular import Problem
    from prequent.tabular.feeding import Feeder
    from prequent_client import Bookmark

    options: dict[str, Any] = {
        "options": opt.plugin_options(settings),
        "rule_out": [
            opt.assignments("--rule-out", own.split("&"), "rain=yes") for own in rule_out or ()
        ],
        "columns": columns,
        "seed": seed,
        "reference_rows": reference_rows,
        "time_limit": time_limit,
        "skip_bad_rows": True,
        "bookmark": Bookmark(),
    }
    output, rows, header = CsvOutput(), [], list[str]()
    with (
        open_source(file, file_flags.layout()) as source,
        connect(server) as client,
        progress("Filling") as advance,
    ):
        feeder = Feeder(model := client.model(name), source, learn=False)
        feeder.fate_of_unknown_columns = "is passed through"
        tally, info = feeder.tally, model.info()
        fillable = columns or [key for key, kind in info.kinds.items() if kind != "context"]
        for raw, batch in _with_originals(feeder, source):
            if copies == 1:
                found = [model.impute(batch.columns, method, **options)]
            else:
                found = model.impute_multiple(
                    batch.columns, method, copies=copies, **options
                ).copies
            unfilled = int(found[0].is_set_aside.sum())
            tally.accepted += len(batch.lines) - unfilled
            tally.set_aside += unfilled
            tally.keep_reasons(Problem(batch.lines[b.index], b.reason) for b in found[0].bad_rows)
            advance(tally.rows, source.share)
            header = header or list(dict.fromkeys([*raw.columns, *fillable]))
            if not as_json and (late := raw.columns.keys() - header):
                raise InvalidInput(
                    f"column {quoted(min(late))} first comes after {source.unit} "
                    f"{batch.lines[0]:,}, too late for the header; use --json"
                )
            for number, copy in enumerate(found, 1):
                # What the model does not read, such as an identifier, passes through.
                table = {key: _as_arrow(own) for key, own in (raw.columns | copy.rows).items()}
                if as_json:
                    rows += _as_json(table, copy, source.unit, batch.lines, copies > 1 and number)
                    continue
                blank = pa.nulls(len(batch.lines))
                shown: list[tuple[str, Any]] = (
                    [(_COPY, [number] * len(blank))] if copies > 1 else []
                )
                shown += [(key, table.get(key, blank)) for key in header]
                if probabilities:
                    shown += [(f"p({key})", copy.probabilities.get(key, blank)) for key in fillable]
                output.write(shown)
    finish(tally, "imputed", rows, as_json)


def _with_originals(feeder: "Feeder", source: "Source") -> Iterator[tuple["Batch", "Batch"]]:
    """Each batch as it was read, and as the model can use it."""
    latest: list[Batch] = []

    def remembered() -> Iterator["Batch"]:
        for batch in source.batches():
            latest[:] = [feeder.renamed(batch)]
            yield batch

    return ((latest[0], batch) for batch, _ in feeder.usable(remembered()))


def _as_arrow(column: Any) -> Any:
    from prequent_client.values import to_array

    return to_array(column) if isinstance(column, list) else column


def _as_json(
    table: dict[str, Any], copy: "Imputation", unit: str, lines: Sequence[int], number: int
) -> list[dict[str, Any]]:
    from prequent_client.values import from_array, plain

    values = {
        key: [own if type(own) is int else plain(own) for own in from_array(column)]
        for key, column in table.items()
    }
    chances = {key: own.tolist() for key, own in copy.probabilities.items()}
    return [
        ({_COPY: number} if number else {})
        | {
            unit: line,
            "row": {key: own[row] for key, own in values.items()},
            "probabilities": {
                k: own[row] for k, own in chances.items() if not math.isnan(own[row])
            },
        }
        for row, line in enumerate(lines)
    ]


@with_groups
def pool(
    file: opt.File = "-",
    degrees: Annotated[
        float, Option(metavar="N", help="The degrees of freedom that complete rows would give.")
    ] = math.inf,
    level: Annotated[float, Option(metavar="SHARE", help="What the intervals hold.")] = 0.95,
    *,
    file_flags: opt.FileFlags,
    as_json: opt.AsJson = False,
) -> None:
    """Pool by Rubin's rules a file of `estimate`, `variance` and any `term`, from each copy."""
    import prequent_client
    from prequent.cli.reading import open_source
    from prequent.tabular import Cleaner

    terms: dict[str, list[tuple[float, float]]] = defaultdict(list)
    with open_source(file, file_flags.layout()) as source:
        cleaner = Cleaner(source)
        for batch in source.batches():
            for problem in batch.malformed:
                raise InvalidInput(f"{source.unit} {problem.line:,}: {problem.reason}")
            columns = cleaner.clean(batch, {}).columns
            cells = {key.lower(): own.to_pylist() for key, own in columns.items()}
            for row, line in enumerate(batch.lines):
                try:
                    pair = float(cells["estimate"][row]), float(cells["variance"][row])
                except (KeyError, TypeError, ValueError):
                    raise InvalidInput(
                        f"{source.unit} {line:,} needs numbers under `estimate` and `variance`"
                    ) from None
                terms[str(cells["term"][row]) if "term" in cells else "all"].append(pair)
    if not terms:
        raise InvalidInput(f"{source.name} has no estimates")
    pooled = {}
    for term, own in terms.items():
        try:
            pooled[term] = prequent_client.pool(
                *zip(*own, strict=True), degrees=degrees, level=level
            )
        except prequent_client.InvalidArgumentError as error:
            raise InvalidInput(f"term {quoted(term)}: {error}") from None
    if as_json:
        say_json(pooled)
        return
    shown = ("estimate", "standard_error", "lower", "upper", "degrees", "missing_information")
    say_table(
        ["term", *(field.replace("_", " ") for field in shown)],
        (
            [term, *(f"{getattr(own, field):.6g}" for field in shown)]
            for term, own in pooled.items()
        ),
    )


@with_groups
def missingness(
    name: opt.ModelName,
    file: Annotated[
        str | None, Argument(metavar="FILE", help="Rows to read in place of the retained ones.")
    ] = None,
    level: Annotated[
        float, Option(metavar="CHANCE", help="Bounds the chance of any false MAR verdict.")
    ] = 0.01,
    *,
    file_flags: opt.FileFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Say which columns predict each column's blanks."""
    from dataclasses import replace

    from prequent.cli.reading import open_source
    from prequent.learning.batch import Batch, concatenate
    from prequent.tabular.feeding import Feeder

    with connect(server) as client:
        model, rows, malformed = client.model(name), None, 0
        if file is not None:
            with open_source(file, file_flags.layout()) as source:
                feeder = Feeder(model, source, learn=False)
                parts = [Batch(len(b.lines), b.columns) for b, _ in _counted(feeder, source)]
            if not parts:
                raise InvalidInput(f"{source.name} has no rows")
            rows, malformed = concatenate(parts).columns, feeder.tally.set_aside
        found = model.missingness(rows, level=level, skip_bad_rows=True)
    found = replace(found, set_aside=found.set_aside + malformed)
    if found.set_aside:
        note(f"{counted(found.set_aside, 'row')} set aside; `prequent score` gives the reasons.")
    if as_json:
        say_json(found)
        return
    say(f"{found.complete_rows:,} of {counted(found.rows, 'row')} have no blank.")
    if found.columns:
        say_table(
            ["column", "blanks", "share", "verdict", "predicted by", "blank together with"],
            (
                [
                    *(column, own.blanks, own.share, own.verdict),
                    "; ".join(
                        f"{p.column} ({p.blank_share_in_state:.0%} blank at {p.state}, "
                        f"else {p.blank_share_elsewhere:.0%})"
                        for p in own.predictors
                    ),
                    ", ".join(own.blank_with),
                ]
                for column, own in found.columns.items()
            ),
        )


def _counted(feeder: "Feeder", source: "Source") -> Iterator[tuple["Batch", Any]]:
    for batch, weights in feeder.usable(source.batches()):
        feeder.tally.accepted += len(batch.lines)
        yield batch, weights
