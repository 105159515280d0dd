"""The commands that fill a file's blank cells, pool what the copies show, and report on blanks."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from prequent.assignments import assignments
from prequent.cli import options as opt
from prequent.cli.commands.plugins import Method, PluginOptions, plugin_options
from prequent.cli.connection import connect
from prequent.cli.output.terminal import note, progress, say, say_json, say_table
from prequent.cli.output.wording import columns_of
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, counted, quoted

if TYPE_CHECKING:
    from prequent.cli.answering import AskedFile
    from prequent.tabular import Batch
    from prequent.tabular.origins import Origins
    from prequent_client import Imputation

_COPY = "imputation"


@command(Topic.CELLS)
def impute(
    name: opt.ModelName,
    sources: opt.SourcesOrStdin = None,
    method: Method = None,
    settings: PluginOptions = None,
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
    seed: opt.Seed = 0,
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

    from prequent.cli.answering import Output, asking, count_answers
    from prequent.cli.output.csv_output import unused_heading
    from prequent_client import Bookmark

    options: dict[str, Any] = {
        "options": plugin_options(settings),
        "rule_out": [
            assignments("--rule-out", rule.split("&"), "rain=yes") for rule in rule_out or ()
        ],
        "columns": columns,
        "seed": seed,
        "reference_rows": reference_rows,
        "time_limit": time_limit,
        "skip_bad_rows": True,
        "bookmark": Bookmark(),
    }
    output, header = Output("imputed", as_json), list[str]()
    with asking(name, sources, file_flags, server) as asked, progress("Filling") as advance:
        asked.feeder.fate_of_unknown_columns = "is passed through"
        model, source, tally = asked.model, asked.source, asked.tally
        fillable = columns or columns_of(model.info())
        for raw, batch in _with_originals(asked):
            if copies == 1:
                found = [model.impute(batch.columns, method, **options)]
            else:
                found = model.impute_multiple(
                    batch.columns, method, copies=copies, **options
                ).copies
            count_answers(tally, batch.lines, found[0])
            advance(tally.rows, source.share)
            header = header or _header(asked, raw, fillable)
            if not as_json and (late := raw.columns.keys() - header):
                raise InvalidInput(
                    f"column {quoted(min(late))} first comes after "
                    f"{source.origins.place(batch.lines[0])}, too late for the header; use --json"
                )
            for number, copy in enumerate(found, 1):
                # What the model does not read, such as an identifier, passes through.
                table = {
                    key: _as_arrow(filled_column)
                    for key, filled_column in (raw.columns | copy.rows).items()
                }
                if as_json:
                    numbering = {_COPY: number} if copies > 1 else {}
                    output.records += _as_json(table, copy, source.origins, batch.lines, numbering)
                    continue
                blank = pa.nulls(len(batch.lines))
                shown = [(key, table.get(key, blank)) for key in header]
                if copies > 1:
                    shown.insert(0, (unused_heading(_COPY, header), [number] * len(blank)))
                if probabilities:
                    shown += [(f"p({key})", copy.probabilities.get(key, blank)) for key in fillable]
                output.csv.write(shown)
    output.finish(tally)


def _header(asked: "AskedFile", first: "Batch", fillable: Sequence[str]) -> list[str]:
    """A later file may have a column more."""
    later = (name for head in asked.source.heads() for name in asked.feeder.renamed(head).columns)
    return list(dict.fromkeys([*first.columns, *later, *fillable]))


def _with_originals(asked: "AskedFile") -> Iterator[tuple["Batch", "Batch"]]:
    """Each batch as it was read, and as the model can use it."""
    latest: list[Batch] = []

    def remembered() -> Iterator["Batch"]:
        for batch in asked.batches():
            latest[:] = [asked.feeder.renamed(batch)]
            yield batch

    return ((latest[0], batch) for batch, _ in asked.feeder.usable(remembered()))


def _as_arrow(column: Any) -> Any:
    from prequent_client.rows.values import to_array

    return to_array(column) if isinstance(column, list) else column


def _as_json(
    table: dict[str, Any],
    copy: "Imputation",
    origins: "Origins",
    lines: Sequence[int],
    numbering: dict[str, int],
) -> list[dict[str, Any]]:
    from prequent_client.rows.values import from_array, plain

    values = {
        key: [cell if type(cell) is int else plain(cell) for cell in from_array(column)]
        for key, column in table.items()
    }
    chances = {key: per_row.tolist() for key, per_row in copy.probabilities.items()}
    return [
        numbering
        | origins.fields(line)
        | {
            "row": {key: per_row[row] for key, per_row in values.items()},
            "probabilities": {
                k: per_row[row] for k, per_row in chances.items() if not math.isnan(per_row[row])
            },
        }
        for row, line in enumerate(lines)
    ]


@command(Topic.CELLS)
def pool(
    sources: opt.SourcesOrStdin = None,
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
    with open_source(sources, file_flags.layout()) as source:
        cleaner = Cleaner(source)
        for batch in source.batches():
            for problem in batch.malformed:
                raise InvalidInput(f"{source.origins.place(problem.line)}: {problem.reason}")
            columns = cleaner.clean(batch, {}).columns
            cells = {key.lower(): values.to_pylist() for key, values in columns.items()}
            for row, line in enumerate(batch.lines):
                try:
                    pair = float(cells["estimate"][row]), float(cells["variance"][row])
                except (KeyError, TypeError, ValueError):
                    raise InvalidInput(
                        f"{source.origins.place(line)} needs numbers under `estimate` and "
                        "`variance`"
                    ) from None
                terms[str(cells["term"][row]) if "term" in cells else "all"].append(pair)
    if not terms:
        raise InvalidInput(f"{source.name} has no estimates")
    pooled = {}
    for term, pairs in terms.items():
        try:
            pooled[term] = prequent_client.pool(
                *zip(*pairs, strict=True), degrees=degrees, level=level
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
            [term, *(f"{getattr(result, field):.6g}" for field in shown)]
            for term, result in pooled.items()
        ),
    )


@command(Topic.CELLS)
def missingness(
    name: opt.ModelName,
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[SOURCE]...", help="Rows to read in place of the retained ones."),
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
    if not sources:
        file_flags.refuse_selection()
        with connect(server) as client:
            found = client.model(name).missingness(level=level, skip_bad_rows=True)
    else:
        from prequent.cli.answering import asking

        with asking(name, sources, file_flags, server) as asked:
            rows, _ = asked.whole()
            found = asked.model.missingness(rows, level=level, skip_bad_rows=True)
        found = replace(found, set_aside=found.set_aside + asked.tally.set_aside)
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
                    *(column, report.blanks, report.share, report.verdict),
                    "; ".join(
                        f"{p.column} ({p.blank_share_in_state:.0%} blank at {p.state}, "
                        f"else {p.blank_share_elsewhere:.0%})"
                        for p in report.predictors
                    ),
                    ", ".join(report.blank_with),
                ]
                for column, report in found.columns.items()
            ),
        )
