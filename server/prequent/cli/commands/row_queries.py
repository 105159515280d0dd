"""The commands that ask a model about the rows of a file."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from typer import Argument, Option

from prequent.cli import options as opt
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, quoted


@command(Topic.QUESTIONS)
def posteriors(
    name: opt.ModelName,
    sources: opt.SourcesOrStdin = None,
    nodes: Annotated[
        list[str] | None, Option("--node", metavar="NAME", help="Only this node. Repeatable.")
    ] = None,
    *,
    file_flags: opt.FileFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Give the distribution of every blank cell in a file, as CSV.

    The columns are line, node, state and probability. The JSON has posteriors, each with line and
    posteriors. A row that is bad, impossible or too costly is set aside. For Parquet, row replaces
    line.
    """
    import numpy as np

    from prequent.cli.answering import Output, asking

    output = Output("posteriors", as_json)
    with asking(name, sources, file_flags, server) as asked:
        ask = partial(
            asked.model.posteriors, nodes=nodes, skip_bad_rows=True, bookmark=asked.feeder.bookmark
        )
        for batch, kept, found in asked.answers(ask):
            origins, lines = asked.source.origins, batch.lines
            if as_json:
                output.records += [
                    origins.fields(lines[row]) | {"posteriors": found[row]} for row in kept.tolist()
                ]
                continue
            # A line of output for each state of each blank cell, so the header never changes.
            pairs = np.array([(n, s) for n, states in found.states.items() for s in states], object)
            sizes = list(map(len, found.states.values()))
            is_blank = np.column_stack(list(found.blank.values()))[kept].repeat(sizes, axis=1)
            row, pair = np.nonzero(is_blank)
            chances = np.hstack(list(found.probabilities.values()))[kept[row], pair]
            output.csv.write(
                [
                    *origins.columns(np.asarray(lines)[kept[row]]).items(),
                    ("node", pairs[pair, 0]),
                    ("state", pairs[pair, 1]),
                    ("probability", chances),
                ]
            )
    output.finish(asked.tally)


@command(Topic.QUESTIONS)
def predict(
    name: opt.ModelName,
    target: Annotated[str, Argument(metavar="TARGET", help="The column to predict.")],
    sources: opt.SourcesOrStdin = None,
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
    """Predict one column in each row of a file, as CSV.

    The columns are line, state, any expected_cost, and p(STATE) for each state. The JSON has
    predictions, each with line, state, any expected_cost, and probabilities. A row that is bad,
    impossible or too costly is set aside. For Parquet, row replaces line.
    """
    from prequent.cli.answering import Output, asking, by_state

    named_costs, output = _costs(costs or ()), Output("predictions", as_json)
    classes: list[str] = []
    with asking(name, sources, file_flags, server) as asked:
        ask = partial(
            asked.model.predict,
            target=target,
            costs=named_costs,
            skip_bad_rows=True,
            bookmark=asked.feeder.bookmark,
        )
        for batch, kept, found in asked.answers(ask):
            classes = classes or found.classes
            if classes != found.classes and not as_json:
                raise InvalidInput(
                    f"the states of {quoted(target)} changed while the file was read, and no "
                    "longer fit the header; run this again, or use --json"
                )
            columns = asked.source.origins.columns(batch.lines) | {"state": found.states}
            if found.expected_costs is not None:
                columns["expected_cost"] = found.expected_costs
            output.add(
                kept,
                columns,
                by_state(found.classes, found.probabilities),
                ("probabilities", found.__getitem__),
            )
    output.finish(asked.tally)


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
