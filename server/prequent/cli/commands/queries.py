"""The commands that put one question to a model, or draw rows from it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from prequent.assignments import assignments
from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import note, say, say_json, say_table
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, quoted

if TYPE_CHECKING:
    from prequent_client import Answer, Model
    from prequent_client.calls.queries import EstimateOptions, Known

Evidence = Annotated[
    list[str] | None,
    Option("--evidence", "-e", metavar="NAME=VALUE", help="An observed value. Repeatable."),
]
Do = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="Set a node by intervention. Repeatable.")
]
Soft = Annotated[
    list[str] | None,
    Option(metavar="NAME=L,L", help="A likelihood for each state, in order. Repeatable."),
]


@command(Topic.QUESTIONS)
def query(
    name: opt.ModelName,
    nodes: Annotated[
        list[str] | None, Argument(metavar="[NODE]...", help="By default, all that are unknown.")
    ] = None,
    evidence: Evidence = None,
    do: Do = None,
    soft: Soft = None,
    joint: Annotated[bool, Option("--joint", help="One distribution over all the nodes.")] = False,
    level: Annotated[
        float | None, Option(metavar="P", help="Add credible intervals that hold P, such as 0.95.")
    ] = None,
    most_probable: Annotated[
        bool, Option("--most-probable", help="Give the likeliest whole row instead.")
    ] = False,
    probability: Annotated[
        bool, Option("--probability", help="Give the probability of the evidence instead.")
    ] = False,
    allow_sampling: Annotated[
        bool, Option("--allow-sampling", help="Estimate what is too large to answer exactly.")
    ] = False,
    draws: Annotated[
        int | None, Option(metavar="N", help="Draws for --level or --allow-sampling.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The seed of those draws.")] = 0,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Show the distribution of some nodes, given evidence or interventions.

    The JSON is {node: {state: p}}. With intervals or an estimate, that is under probability, beside
    lower and upper, or standard_error. --joint gives a list, each with states and the same figures.
    --most-probable gives states, probability and log_probability, and --probability gives
    probability, log_probability and standard_error. Both add recent_rows.
    """
    if most_probable + probability + bool(nodes or joint or level is not None) > 1:
        raise InvalidInput(
            "--most-probable and --probability each stand alone, with no nodes, --joint or --level"
        )
    observed, known = assignments("--evidence", evidence, "rain=yes"), _known(do, soft)
    estimate: EstimateOptions = {
        **known,
        "allow_sampling": allow_sampling,
        "draws": draws,
        "seed": seed,
    }
    with connect(server) as client:
        model = client.model(name)
        if most_probable:
            _say_most_probable(model, observed, known, as_json)
        elif probability:
            _say_probability(model, observed, estimate, as_json)
        else:
            answer = model.query(nodes, observed, joint=joint, level=level, **estimate)
            _say_answer(answer, joint, as_json)


@command(Topic.QUESTIONS)
def explain(
    name: opt.ModelName,
    cells: Annotated[list[str], Argument(metavar="NAME=VALUE...", help="The row's cells.")],
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Show how surprising each cell of one row is, and what was expected there.

    The JSON has cells, log_score, conflict, impossible and recent_rows.
    """
    row = assignments("a cell", cells, "rain=yes")
    with connect(server) as client:
        found = client.model(name).explain(row)
    _note_recent_rows(found.recent_rows)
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


@command(Topic.QUESTIONS)
def sample(
    name: opt.ModelName,
    rows: Annotated[int, Argument(metavar="ROWS", min=1, help="How many rows to draw.")],
    evidence: Evidence = None,
    do: Do = None,
    soft: Soft = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="forward, rejection, likelihood_weighting, gibbs.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Random by default.")] = None,
    burn_in: Annotated[
        int | None, Option(metavar="SWEEPS", help="For gibbs: before the first row (1,000).")
    ] = None,
    thinning: Annotated[
        int | None, Option(metavar="SWEEPS", help="For gibbs: from row to row (1).")
    ] = None,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Draw rows from a model, as CSV.

    Likelihood weighting adds a last column, weight. The JSON has rows, weights and seed.
    """
    from prequent.cli.output.csv_output import CsvOutput, unused_heading

    observed, known = assignments("--evidence", evidence, "rain=yes"), _known(do, soft)
    with connect(server) as client:
        drawn = client.model(name).sample(
            rows,
            evidence=observed,
            method=method,
            seed=seed,
            burn_in=burn_in,
            thinning=thinning,
            **known,
        )
    _note_recent_rows(drawn.recent_rows)
    if drawn.caution:
        note(f"Caution: {drawn.caution}.")
    if as_json:
        say_json({"rows": drawn[:], "weights": drawn.weights, "seed": drawn.seed})
        return
    table = drawn.to_arrow()
    columns = dict(zip(table.column_names, table.columns, strict=True))
    if drawn.weights is not None:
        columns[unused_heading("weight", columns)] = drawn.weights
    CsvOutput().write(list(columns.items()))


def _known(do: Sequence[str] | None, soft: Sequence[str] | None) -> "Known":
    likelihoods = {}
    for node, text in assignments("--soft", soft, "wet=0.2,0.8").items():
        try:
            likelihoods[node] = [float(part) for part in text.split(",")]
        except ValueError:
            raise InvalidInput(
                f"--soft takes numbers such as 0.2,0.8, not {quoted(text)}"
            ) from None
    return {"do": assignments("--do", do, "rain=yes"), "soft_evidence": likelihoods}


def _note_recent_rows(rows: int) -> None:
    if rows:
        note(f"This describes recent rows: any context not given is as in the last {rows:,}.")


def _say_answer(answer: "Answer", joint: bool, as_json: bool) -> None:
    figures = {"probability": answer, "standard_error": answer.standard_errors}
    figures |= {"lower": answer.lower, "upper": answer.upper}
    shown = {heading: figure for heading, figure in figures.items() if figure is not None}
    _note_recent_rows(answer.recent_rows)
    if not answer.exact:
        note(f"Estimated by sampling, from the worth of {answer.effective_rows:,.0f} plain rows.")
    if as_json and joint:
        say_json(
            [
                {"states": dict(zip(answer.nodes, states, strict=True))}
                | {heading: figure[states] for heading, figure in shown.items()}
                for states in answer
            ]
        )
    elif as_json:
        say_json(shown if len(shown) > 1 else answer)
    elif joint:
        rows = ([*states, *(figure[states] for figure in shown.values())] for states in answer)
        say_table([*answer.nodes, *shown], rows)
    else:
        say_table(
            ["node", "state", *shown],
            (
                [node, state, *(figure[node][state] for figure in shown.values())]
                for node in answer
                for state in answer[node]
            ),
        )


def _say_most_probable(
    model: "Model", evidence: dict[str, str], known: "Known", as_json: bool
) -> None:
    found = model.most_probable(evidence, **known)
    _note_recent_rows(found.recent_rows)
    if as_json:
        say_json({"states": found, **vars(found)})
    else:
        say_table(["node", "state"], found.items())
        say(f"Probability, given the evidence: {_chance(found.log_probability)}.")


def _say_probability(
    model: "Model", evidence: dict[str, str], options: "EstimateOptions", as_json: bool
) -> None:
    found = model.evidence_probability(evidence, **options)
    _note_recent_rows(found.recent_rows)
    if as_json:
        say_json(found)
        return
    say(f"Probability of the evidence: {_chance(found.log_probability)}.")
    if found.standard_error is not None:
        say(f"Estimated by sampling; its log has a standard error of {found.standard_error:.3g}.")


def _chance(log_probability: float) -> str:
    """As a power of e where a float cannot hold it."""
    if abs(log_probability) < 700:
        return f"{math.exp(log_probability):.6g}"
    return f"exp({log_probability:.6g})"
