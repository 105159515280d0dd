"""The commands that find hidden states, and say what to sample next."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.groups import with_groups
from prequent.cli.row_queries import finish
from prequent.cli.terminal import note, progress, say, say_json, say_table
from prequent.errors import InvalidInput, counted, listed, quoted

if TYPE_CHECKING:
    from prequent.tabular import Source
    from prequent.tabular.feeding import Feeder

_METHODS = ("smooth", "filter", "viterbi")


@with_groups
def decode(
    name: opt.ModelName,
    file: Annotated[
        str | None,
        Argument(metavar="FILE", help="Rows, or - for stdin. By default the retained rows."),
    ] = None,
    method: Annotated[
        str, Option(metavar="NAME", help="smooth (default), filter or viterbi.")
    ] = "smooth",
    resume: Annotated[
        bool, Option("--resume", help="Go on from each key's last learned row.")
    ] = False,
    *,
    file_flags: opt.FileFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Give a hidden Markov model's state in each row, as CSV."""
    import numpy as np

    from prequent.cli.csv_output import CsvOutput
    from prequent.cli.reading import open_source
    from prequent.tabular import Problem
    from prequent.tabular.feeding import Feeder, Tally

    if method not in _METHODS:
        raise InvalidInput(f"--method is {quoted(method)}, but must be one of {listed(_METHODS)}")
    with connect(server) as client:
        model, tally, rows, lines = client.model(name), Tally("row"), None, None
        if file is not None:
            with open_source(file, file_flags.layout()) as source:
                tally = (feeder := Feeder(model, source, learn=False)).tally
                rows, lines = _whole_file(feeder, source)
        found = getattr(model, method)(rows, resume=resume, skip_bad_rows=True)
    numbers = np.arange(len(found)) + found.first_row if lines is None else np.array(lines, int)
    kept = np.flatnonzero(~found.is_set_aside)
    tally.accepted, tally.set_aside = len(kept), tally.set_aside + len(found) - len(kept)
    tally.keep_reasons(Problem(int(numbers[bad.index]), bad.reason) for bad in found.bad_rows)
    if file is not None:
        feeder.require_rows()
    columns, is_path = {tally.unit: numbers, "state": found.states}, method == "viterbi"
    total = "log_probability" if is_path else "log_likelihood"
    if not is_path:
        columns["log_score"] = found.log_score
    answers = []
    if as_json:
        answers = [
            {key: own[row] for key, own in columns.items()}
            | ({} if is_path else {"probabilities": found[row]})
            for row in kept
        ]
    else:
        if not is_path:
            chances = zip(found.classes, found.probabilities.T, strict=True)
            columns |= {f"p({state})": own for state, own in chances}
        CsvOutput().write([(heading, own[kept]) for heading, own in columns.items()])
        note(f"{total.replace('_', ' ').capitalize()}: {getattr(found, total):,.3f}.")
    finish(tally, "states", answers, as_json, **{total: getattr(found, total)})


def _whole_file(feeder: "Feeder", source: "Source") -> tuple[Any, list[int]]:
    """Later rows bear on earlier states, so the file is asked about in one piece."""
    import pyarrow as pa

    tables, lines = [], list[int]()
    with progress("Reading") as advance:
        for batch, _ in feeder.usable(source.batches()):
            tables.append(pa.table(batch.columns))
            lines += batch.lines
            feeder.tally.accepted = len(lines)
            advance(len(lines), source.share)
    return pa.concat_tables(tables, promote_options="permissive") if tables else [], lines


def allocate(
    name: opt.ModelName,
    node: Annotated[str, Argument(metavar="NODE", help="The column to estimate.")],
    rows: Annotated[int, Option(min=1, metavar="N", help="How many rows to plan.")] = 1,
    strata: Annotated[
        list[str] | None,
        Option("--by", metavar="NAME", help="A column of the strata. By default the parents."),
    ] = None,
    shares: Annotated[
        list[str] | None,
        Option("--share", metavar="STATE,STATE=N", help="A stratum's part of the population."),
    ] = None,
    skip: Annotated[
        list[str] | None, Option(metavar="STATE,STATE", help="A stratum that cannot be sampled.")
    ] = None,
    values: Annotated[
        list[str] | None,
        Option("--value", metavar="STATE=N", help="A state's number, to estimate the mean."),
    ] = None,
    exploration: Annotated[
        float | None, Option(min=0, metavar="X", help="Scales the rows that all strata get (1).")
    ] = None,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Say what to sample next, to estimate a column best. Flags that name things can repeat."""
    by_stratum = {_stratum(text): own for text, own in _numbers("--share", shares).items()}
    with connect(server) as client:
        plan = client.model(name).allocate(
            node,
            rows,
            strata=strata,
            shares=by_stratum,
            skip=map(_stratum, skip or ()),
            values=_numbers("--value", values),
            exploration=exploration,
        )
    if as_json:
        each = [{"states": stratum, **vars(own)} for stratum, own in plan.strata.items()]
        say_json({"columns": plan.columns, "next": plan.next, "strata": each})
        return
    say_table(
        [*plan.columns, "take", "seen", "variance", "ideal share", "error after"],
        (
            [*stratum, own.rows, own.seen, own.variance, own.ideal_share, _error(own)]
            for stratum, own in plan.strata.items()
        ),
    )
    first = ", ".join(f"{column}={state}" for column, state in plan.next.items())
    say(f"Planned {counted(rows, 'row')}. Begin with {first}.")


def _error(plan: Any) -> float:
    return float("nan") if plan.standard_error is None else float(plan.standard_error)


def _stratum(text: str) -> tuple[str, ...]:
    return tuple(state.strip() for state in text.split(","))


def _numbers(flag: str, texts: Sequence[str] | None) -> dict[str, float]:
    try:
        return {key: float(own) for key, own in opt.assignments(flag, texts, "north=2").items()}
    except ValueError:
        raise InvalidInput(f"{flag} is written like north=2, with a number after the =") from None
