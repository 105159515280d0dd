"""The commands that find hidden states, and say what to sample next."""

from collections.abc import Sequence
from typing import Annotated, Any

from typer import Argument, Option

from prequent.assignments import assignments
from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import note, progress, say, say_json, say_table
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, counted, listed, quoted

_METHODS = ("smooth", "filter", "viterbi")


@command(Topic.QUESTIONS)
def decode(
    name: opt.ModelName,
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[SOURCE]...", help="Rows, or - for stdin. By default the retained rows."),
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
    from prequent.cli.answering import Output, asking, by_state, count_answers
    from prequent.tabular.feeding import Tally
    from prequent.tabular.origins import Origins

    if method not in _METHODS:
        raise InvalidInput(f"--method is {quoted(method)}, but must be one of {listed(_METHODS)}")
    if not sources:
        file_flags.refuse_selection()
        with connect(server) as client, progress("Decoding"):
            found = getattr(client.model(name), method)(resume=resume, skip_bad_rows=True)
        tally, lines = (
            Tally(Origins("row")),
            list(range(found.first_row, found.first_row + len(found))),
        )
        kept = count_answers(tally, lines, found)
    else:
        with asking(name, sources, file_flags, server) as asked:
            rows, lines = asked.whole()  # later rows bear on earlier states
            with progress("Decoding"):
                found = getattr(asked.model, method)(rows, resume=resume, skip_bad_rows=True)
        kept = count_answers(tally := asked.tally, lines, found)
        asked.feeder.require_rows()
    output = Output("states", as_json)
    columns = tally.origins.columns(lines) | {"state": found.states}
    if method == "viterbi":
        total = "log_probability"
        output.add(kept, columns, {}, None)
    else:
        total, columns["log_score"] = "log_likelihood", found.log_score
        chances = by_state(found.classes, found.probabilities)
        output.add(kept, columns, chances, ("probabilities", found.__getitem__))
    if not as_json:
        note(f"{total.replace('_', ' ').capitalize()}: {getattr(found, total):,.3f}.")
    output.finish(tally, **{total: getattr(found, total)})


@command(Topic.QUESTIONS)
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
    by_stratum = {_stratum(text): share for text, share in _numbers("--share", shares).items()}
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
        each = [{"states": stratum, **vars(advice)} for stratum, advice in plan.strata.items()]
        say_json({"columns": plan.columns, "next": plan.next, "strata": each})
        return
    say_table(
        [*plan.columns, "take", "seen", "variance", "ideal share", "error after"],
        (
            [
                *stratum,
                advice.rows,
                advice.seen,
                advice.variance,
                advice.ideal_share,
                _error(advice),
            ]
            for stratum, advice in plan.strata.items()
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
        return {key: float(number) for key, number in assignments(flag, texts, "north=2").items()}
    except ValueError:
        raise InvalidInput(f"{flag} is written like north=2, with a number after the =") from None
