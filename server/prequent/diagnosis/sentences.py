"""Say when a mechanism changed, and how."""

from collections.abc import Sequence

import numpy as np

from prequent.alerts.alert import MISFIT, Finding
from prequent.encoding.recent import Recent
from prequent.mechanisms.dirichlet.evidence import MARGINAL_SHARES, UNIFORM_SHARES
from prequent.network.compiled import Floats, Integers, kernel
from prequent.network.graph import Graph

_LEAN = 4.0
_UNIFORM_SHARE = 0.1
_LEAST_SLACK = 256


@kernel
def _onset_evidence(before: Floats, cells: Integers, is_fixed: bool) -> Floats:
    """The log Bayes factor for a change at each of the recent rows, whose cells are given.

    Going back in time, each row moves from `before`, unless that is fixed, to a table of its own.
    A wide table is slow to learn, which would date a faint change late, so the challengers' bets on
    noise are tried too.
    """
    states = before.shape[1]
    before, after = before.copy(), np.zeros(before.shape)
    before_totals, after_totals = before.sum(axis=1), np.zeros(len(before))
    marginal, shares = before.sum(axis=0) / before_totals.sum(), len(UNIFORM_SHARES)
    evidence, running = np.empty(len(cells)), np.zeros(1 + 2 * shares)
    for row in range(len(cells) - 1, -1, -1):
        if cells[row] >= 0:
            parents, state = divmod(cells[row], states)
            if not is_fixed:
                before[parents, state] -= 1
                before_totals[parents] -= 1
            old = max(before[parents, state] / before_totals[parents], 1e-12)
            leaned = _LEAN * ((1 - _UNIFORM_SHARE) * old + _UNIFORM_SHARE / states)
            new = (after[parents, state] + leaned) / (after_totals[parents] + _LEAN)
            running[-1] += np.log(new / old)
            for bet in range(shares):
                running[bet] += np.log1p(UNIFORM_SHARES[bet] * (1 / states / old - 1))
                running[shares + bet] += np.log1p(
                    MARGINAL_SHARES[bet] * (marginal[state] / old - 1)
                )
            after[parents, state] += 1
            after_totals[parents] += 1
        evidence[row] = running.max()
    return evidence


def reference_of(recent: Recent, finding: Finding) -> Floats:
    """The table that lost the bet. On a restless stream, that is the recent rows'."""
    if finding.reference is not None:
        return finding.reference
    row, node = finding.row, finding.node
    return recent.counts(node, recent.earliest(row), row + 1) + 1 / recent.graph.sizes[node]


def date(recent: Recent, finding: Finding, not_before: int) -> int:
    """The likeliest first row of a change.

    The finding's own onset, where its evidence began to build, stands if the change is too slow
    for the recent rows to show.
    """
    row, stirred_at, node = finding.row, finding.onset, finding.node
    if finding.is_dated or stirred_at < recent.earliest(row):
        return stirred_at
    # A much earlier change would have stirred the evidence earlier.
    start = stirred_at - max(2 * (row - stirred_at), _LEAST_SLACK)
    start = min(max(start, recent.earliest(row), not_before), row)
    cells = recent.cells(node, start, row + 1)
    evidence = _onset_evidence(reference_of(recent, finding), cells, finding.kind == MISFIT)
    return start + int(evidence.argmax())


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
