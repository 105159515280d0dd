"""Test a user's own tables while the model learns past them.

The guard on the evidence of change hides a table that was wrong from the first row. Here the rows'
counts are set against that table, unguarded. It needs only counts, so a few looks suffice.
"""

import numpy as np

from prequent.encoding.design import Design
from prequent.inference.local import ZERO_SCORED_AT
from prequent.mechanisms.base import NEVER
from prequent.mechanisms.dirichlet import layout
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.monitors.base import Learned, Monitor
from prequent.monitors.finding import MISFIT, Finding
from prequent.network.compiled import Floats, Integers, kernel
from prequent.options import Options
from prequent.state.component import Match
from prequent.state.fields import Field, Follows, Value

# A Bayes factor may be looked at any number of times. After the last look, change is to blame.
LOOKS = tuple(sorted({round(16 * 1.5**step) for step in range(19)}))
_LEANS = (3.0, 30.0, 1000.0)


class MisfitMonitor(Monitor):
    def __init__(self, design: Design, options: Options, threshold: float) -> None:
        super().__init__(design, options, threshold)
        # Under `frozen`, the tables' kernel makes this test on every row.
        self._is_on = options.prior == "network" and options.forgetting != "frozen"
        self.reported: frozenset[str] = frozenset()

    def fields(self) -> dict[str, Field]:
        return {"reported": Value(self, "reported", frozenset[str])}

    def keep_learned(self, donor: "MisfitMonitor", match: Match) -> None:
        """A table that the file did not give cannot misfit."""
        kept = {self.design.coders[node].name for node in match[Follows.FAMILY].new}
        self.reported = frozenset(self.design.columns.keys() - kept if self._is_on else ())

    def keep_account(self, earlier: "MisfitMonitor", match: Match) -> None:
        self.reported |= earlier.reported

    def next_pause(self, row: int) -> int:
        return next((look for look in LOOKS if look > row), NEVER) if self._is_on else NEVER

    def test_forecasts(self, learned: Learned) -> list[Finding]:
        tables = learned.tables
        if not (self._is_on and tables.rows in LOOKS):
            return []
        findings = _look(tables, self.threshold, self.reported)
        self.reported |= {tables.graph.names[finding.node] for finding in findings}
        return findings


@kernel
def _best_gains(records: Floats, seats: Integers) -> Floats:
    """For each seat, the most that any table could gain on the given one. It bounds evidence."""
    gains = np.zeros(len(seats))
    for position, seat in enumerate(seats):
        width = seat[layout.STATES] + layout.EXTRA_RECORDS
        for first in range(
            seat[layout.FIRST_RECORD],
            seat[layout.FIRST_RECORD] + seat[layout.CONFIGURATIONS] * width,
            width,
        ):
            totals = records[first + seat[layout.STATES]]
            for cell in records[first : first + seat[layout.STATES]]:
                count = cell[layout.REFERENCE]
                if count > 0:
                    given = max(cell[layout.PRIOR] / totals[layout.PRIOR], ZERO_SCORED_AT)
                    gains[position] += count * np.log(count / totals[layout.REFERENCE] / given)
    return gains


def _look(tables: Tables, threshold: float, reported: frozenset[str]) -> list[Finding]:
    graph, findings = tables.graph, []
    bounds = _best_gains(tables.records, tables.seats)[tables.seat_of]
    for node in np.flatnonzero(bounds > np.log(threshold)).tolist():
        if graph.names[node] in reported or tables.state(node)[layout.LAST_CROSSING] >= 0:
            continue
        from scipy.special import gammaln

        counts, prior = tables.reference(node), tables.prior(node).copy()
        visits, given = counts.sum(axis=1), prior / prior.sum(axis=1, keepdims=True)
        logs = np.log(np.maximum(given, ZERO_SCORED_AT))
        fits = []
        for lean in _LEANS:
            alphas = lean * given + 0.5 / given.shape[1]
            whole = gammaln(lean + 0.5 + visits) - gammaln(lean + 0.5)
            fits.append((gammaln(alphas + counts) - gammaln(alphas)).sum() - whole.sum())
        evidence = float(max(fits) - np.log(len(fits)) - (counts * logs).sum())
        if evidence > np.log(threshold):
            findings.append(Finding(tables.rows - 1, node, MISFIT, 0, evidence, reference=prior))
    return findings
