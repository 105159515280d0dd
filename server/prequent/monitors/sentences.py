"""Say how a table's counts changed."""

from collections.abc import Sequence

import numpy as np

from prequent.monitors.finding import MISFIT
from prequent.network.compiled import Floats
from prequent.network.graph import Graph


def size_of(before: Floats, after: Floats) -> float:
    """The share of rows whose value a change alters, less what chance alone would show."""
    chances = before / before.sum(axis=1, keepdims=True)
    expected = chances * after.sum(axis=1, keepdims=True)
    moved = np.sqrt(np.maximum((after - expected) ** 2 - expected * (1 - chances), 0)).sum() / 2
    return float(moved / max(after.sum(), 1))


def describe(
    graph: Graph,
    node: int,
    parents: Sequence[int],
    kind: str,
    changed_at: int,
    before: Floats,
    after: Floats,
) -> tuple[str, float]:
    """A sentence on the cell that moved most, and the size of the whole change."""
    before = before / before.sum(axis=1, keepdims=True)
    visits = after.sum(axis=1, keepdims=True)
    expected = np.maximum(before * visits, 1e-12)
    deviance = after * np.log(np.maximum(after, 1e-12) / expected)
    configuration = int(deviance.sum(axis=1).argmax())
    state = int(deviance[configuration].argmax())

    variable, is_misfit = graph.variables[node], kind == MISFIT
    hits, rows = int(after[configuration, state]), max(int(visits[configuration, 0]), 1)
    now, then = percentages(hits / rows, before[configuration, state])
    given = np.unravel_index(configuration, [graph.sizes[parent] for parent in parents] or [1])
    context = " and ".join(
        f"{graph.names[parent]} is {graph.variables[parent].states[own]}"
        for parent, own in zip(parents, given, strict=False)
    )
    summary = (
        f"{variable.name} {'has disagreed with its table since' if is_misfit else 'changed near'} "
        f"row {changed_at:,}: {f'where {context}, ' if context else ''}"
        f"it was {variable.states[state]} in {hits:,} of {rows:,} "
        f"{'such ' if context else ''}row{'' if rows == 1 else 's'} since ({now}), against {then} "
        f"{'in the table' if is_misfit else 'before'}."
    )
    return summary, size_of(before, after)


def percentages(now: float, then: float) -> tuple[str, str]:
    """Both shares, with enough digits to show how large or small the change is."""
    digits = 0 if abs(now - then) >= 0.1 else 1 if abs(now - then) >= 0.005 else 3

    def shown(share: float) -> str:
        if 0 < share < 1e-5:
            return "under 0.001%"
        return f"{100 * share:.2g}%" if share < 0.01 else f"{share:.{digits}%}"

    return shown(now), shown(then)
