"""The commands that read a model's tables and monitors."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from prequent.assignments import assignments
from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import heading, say, say_json, say_table
from prequent.cli.output.wording import say_target
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, counted, quoted, suggestion

if TYPE_CHECKING:
    from prequent_client import EnsembleMonitor, Monitor, Table

_MONITOR_HEADERS = ("scored", "mean score", "expected", "z", "evidence")


@command(Topic.MONITORS)
def table(
    name: opt.ModelName,
    node: Annotated[str, Argument(metavar="NODE", help="The column.")],
    level: Annotated[float, Option(help="The probability inside each interval.")] = 0.95,
    given: Annotated[
        list[str] | None,
        Option(metavar="PARENT=STATE", help="Only the rows with this state. Repeatable."),
    ] = None,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Show a node's table, with credible intervals."""
    with connect(server) as client:
        found = client.model(name).table(node, level)
    for parent, state in assignments("--given", given, "rain=yes").items():
        found = _rows_where(found, parent, state)
    if as_json:
        say_json(vars(found) | {"level": level})
        return
    say_table(
        [*found.parents, found.node, "count", "probability", f"{100 * level:g}% interval"],
        (
            [
                *configuration,
                state,
                _whole_if_it_is(found.counts[row, column]),
                found.probabilities[row, column],
                f"{found.lower[row, column]:.3f} to {found.upper[row, column]:.3f}",
            ]
            for row, configuration in enumerate(found.configurations)
            for column, state in enumerate(found.states)
        ),
    )


@command(Topic.MONITORS)
def monitors(
    name: opt.ModelName,
    node: Annotated[
        str | None, Option(metavar="NAME", help="Show this node under each parent configuration.")
    ] = None,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Show each mechanism's scores and evidence of change.

    Alerts rest on evidence, the log of the evidence of a change; z is only a diagnostic. Text shows
    scores as means per row, and JSON has the sums.
    """
    with connect(server) as client:
        model = client.model(name)
        if node is not None:
            _say_configurations(model.table(node).parents, model.configurations(node), as_json)
            return
        found = model.monitors()
    if as_json:
        say_json(found)
        return
    say(f"{name}: {counted(found.rows, 'row')}.")
    series = [("(whole rows)", found.total), *found.mechanism.items()]
    say_table(["mechanism", *_MONITOR_HEADERS], ([label, *_cells(m)] for label, m in series))
    for kind, each in (("level", found.level), ("regression", found.regression)):
        if each:
            say_table([kind, *_MONITOR_HEADERS], ([n, *_cells(m)] for n, m in each.items()))
    for kind, each in (("marginal", found.marginal), ("conditional", found.conditional)):
        if each:
            say_table(
                [kind, *_MONITOR_HEADERS[:-1]], ([n, *_cells(m)[:-1]] for n, m in each.items())
            )
    if found.conditional and found.marginal_unavailable:
        say(f"There is no marginal monitor, because {found.marginal_unavailable}.")
    say_target(found.target)
    if found.ensemble:
        _say_members(found.ensemble)


@command(Topic.MONITORS)
def history(
    name: opt.ModelName,
    node: Annotated[
        str | None, Option(metavar="NAME", help="This node's monitor, in place of the total.")
    ] = None,
    first_row: opt.FirstRow = 0,
    end_row: opt.EndRow = None,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Show a monitor's past values."""
    with connect(server) as client:
        points = client.model(name).history(node, first_row=first_row, end_row=end_row)
    if as_json:
        say_json([{"rows": n, "time": p.time, "monitor": p.monitor} for n, p in points.items()])
        return
    # A mean over all rows so far hides a late change.
    start = (0, math.nan if first_row else 0.0)
    totals = pairwise([start, *((m.rows, m.score) for m in points.values())])
    latest = [(new[1] - old[1]) / (new[0] - old[0] or math.nan) for old, new in totals]
    headers = ["after rows", *_MONITOR_HEADERS, "mean since the line above"]
    lines: list[list[Any]] = [
        [at, *_cells(m), recent] for (at, m), recent in zip(points.items(), latest, strict=True)
    ]
    if any(point.time for point in points.values()):
        headers.insert(1, "time")
        for line, point in zip(lines, points.values(), strict=True):
            line.insert(1, f"{point.time:%Y-%m-%d %H:%M:%S %Z}" if point.time else "")
    say_table(headers, lines)


def _rows_where(found: "Table", parent: str, state: str) -> "Table":
    if parent not in found.parents:
        hint = suggestion(parent, found.parents)
        raise InvalidInput(f"--given: {quoted(found.node)} has no parent {quoted(parent)}{hint}")
    states = [configuration[found.parents.index(parent)] for configuration in found.configurations]
    kept = [row for row, parent_state in enumerate(states) if parent_state == state]
    if not kept:
        hint = suggestion(state, states)
        raise InvalidInput(f"--given: {quoted(parent)} has no state {quoted(state)}{hint}")
    arrays = {
        name: getattr(found, name)[kept]
        for name in ("counts", "probabilities", "lower", "upper", "experience")
    }
    return replace(found, configurations=[found.configurations[row] for row in kept], **arrays)


def _say_configurations(
    parents: list[str], found: dict[tuple[str, ...], "Monitor"], as_json: bool
) -> None:
    if as_json:
        say_json(
            [
                {"parents": dict(zip(parents, states, strict=True)), "monitor": monitor}
                for states, monitor in found.items()
            ]
        )
    else:
        say_table(
            [*parents, *_MONITOR_HEADERS], ([*states, *_cells(m)] for states, m in found.items())
        )


def _say_members(found: "EnsembleMonitor") -> None:
    heading(f"Combined by {found.combine}")
    series = [(name, member.score, member.weight) for name, member in found.members.items()]
    say_table(
        ["member", "mean score", "weight"],
        (
            [name, score / max(found.rows, 1), weight]
            for name, score, weight in [("(combined)", found.score, 1.0), *series]
        ),
    )


def _cells(monitor: "Monitor") -> list[float]:
    rows = monitor.rows or math.nan
    means = (monitor.score / rows, monitor.expected / rows)
    return [monitor.rows, *means, monitor.z, monitor.evidence]


def _whole_if_it_is(count: float) -> float:
    return int(count) if count.is_integer() else count
