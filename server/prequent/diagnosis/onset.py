"""Say when a mechanism changed."""

import numpy as np

from prequent.diagnosis.symptom import Symptom, log_ratio
from prequent.diagnosis.windows import previous_rows
from prequent.encoding.recent import Recent
from prequent.mechanisms.dirichlet.evidence import MARGINAL_SHARES, UNIFORM_SHARES
from prequent.monitors.finding import MISFIT, Finding
from prequent.network.compiled import Floats, Integers, kernel

_LEAN = 4.0
_UNIFORM_SHARE = 0.1
_LEAST_SLACK = 256
_DECISIVE, _CLEARER = 6.0, 1.5


@kernel
def _onset_evidence(
    before: Floats, before_totals: Floats, marginal: Floats, cells: Integers, is_fixed: bool
) -> Floats:
    """The log Bayes factor for a change at each of the recent rows, whose cells are given.

    Going back in time, each row moves from `before`, unless that is fixed, to a table of its own.
    A wide table is slow to learn, which would date a faint change late, so the challengers' bets on
    noise are tried too.
    """
    states, shares = before.shape[1], len(UNIFORM_SHARES)
    after, after_totals = np.zeros(before.shape), np.zeros(len(before))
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
        evidence[row] = running[-1]
        for each in running:
            evidence[row] = max(evidence[row], each)
    return evidence


def reference_of(recent: Recent, finding: Finding) -> Floats:
    """The table that lost the bet. Where it wanders, that is the recent rows'."""
    if finding.reference is not None:
        return finding.reference
    row, node = finding.row, finding.node
    return recent.counts(node, recent.earliest(row), row + 1) + 1 / recent.graph.sizes[node]


def date(recent: Recent, finding: Finding) -> int:
    """The likeliest first row of a change.

    The finding's own onset, where its evidence began to build, stands if the change is too slow
    for the recent rows to show.
    """
    row, stirred_at, node = finding.row, finding.onset, finding.node
    if finding.is_dated or stirred_at < recent.earliest(row):
        return stirred_at
    # A much earlier change would have stirred the evidence earlier.
    start = stirred_at - max(2 * (row - stirred_at), _LEAST_SLACK)
    start = min(max(start, recent.earliest(row), row + 1 - int(min(finding.gap, row + 1))), row)
    cells = recent.cells(node, start, row + 1)
    before = reference_of(recent, finding).copy()
    sums = before.sum(axis=1), before.sum(axis=0) / before.sum()
    evidence = _onset_evidence(before, *sums, cells, finding.kind == MISFIT)
    return start + int(evidence.argmax())


def redate(recent: Recent, symptom: Symptom, onset: int, row: int, is_number: bool) -> int:
    """The row from which a symptom came more often, if that fits decisively better than `onset`.

    A wide table dates a change in one of its cells badly. A number's bet may only have begun early.
    """
    start = max(recent.earliest(row), (onset - 1) * is_number)
    rows = recent.rows(start, row + 1)
    answers = symptom.read(recent.design, rows, previous_rows(rows.keys))[::-1]
    hits, known = (np.cumsum(each)[::-1].astype(np.float64) for each in (answers > 0, answers >= 0))
    strengths = log_ratio(hits, known, symptom.usual_chance) * (hits > known * symptom.usual)
    if is_number:
        strengths[: max(onset - start, 0)] = 0.0
    best = int(strengths.argmax())
    gain = strengths[best] - strengths[max(onset - start, 0)]
    is_better = gain > _CLEARER if is_number else gain > _DECISIVE and best > _LEAST_SLACK
    return start + best if is_better else onset
