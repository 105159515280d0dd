"""Run every test for change over a run of rows, and put their findings to the casebook in order."""

import copy
import heapq
from collections.abc import Sequence

import numpy as np

from prequent.alerts.alert import Alert
from prequent.alerts.tracker import Casebook
from prequent.encoding.design import Design
from prequent.encoding.recent import Recent, new_rings, remember
from prequent.monitors import drift, missing, swaps, values
from prequent.monitors.finding import MECHANISM, Finding
from prequent.network.cells import STATE_BITS
from prequent.network.compiled import Codes, Floats

CALM_CHECKED_EVERY = 8_192
LONG_CALM = 10_000
"""On a restless stream, a mechanism's ordinary evidence counts only after so many calm rows."""
_SUDDEN = 500
_RESTLESS_GAP = 2_500
_RESTLESS_REPEATS = 4
_RESTLESS_INCIDENTS = 6


class Watch:
    ARRAYS = ("ring", "time_ring", "missing", "raw", "births", "restless", "swaps", "repeats")
    """All that a snapshot needs, with `is_restless` and the casebook."""

    def __init__(self, design: Design, threshold: float) -> None:
        columns = len(design.coders)
        self.threshold = threshold
        self.ring, self.time_ring = new_rings(len(design.graph.names))
        self.missing, self.raw = missing.new_state(columns), values.new_state(columns)
        self.births, self.restless = values.new_births(design.coders), drift.new_state(columns)
        self.swaps = swaps.new_state(columns)
        self.repeats = np.zeros(columns, np.int64)
        """How many times running each mechanism's evidence has crossed soon after its last."""
        self.is_restless = False
        self.casebook = Casebook()
        self.roles = values.roles_of(design)
        self._windows: drift.Windows | None = None

    def copy(self) -> "Watch":
        twin = copy.copy(self)
        vars(twin).update({name: getattr(self, name).copy() for name in self.ARRAYS})
        twin.casebook, twin._windows = copy.deepcopy(self.casebook), None
        return twin

    def latest(self, rows: int) -> Codes:
        return np.roll(self.ring, -rows, axis=1)

    def counts(self, node: int, states: int) -> Floats:
        """How often each state of a node came in the recent rows."""
        codes = self.ring[node]
        return np.bincount(codes[codes >= 0] & STATE_BITS, minlength=states).astype(np.float64)

    def test_values(
        self, design: Design, codes: Codes, numbers: Floats, first_row: int, has_blanks: bool
    ) -> list[Finding]:
        """Run the tests that need no graph. They touch nothing that the kernel does."""
        limit = self.threshold
        return [
            *missing.watch(self.missing, design.graph.names, codes, has_blanks, first_row, limit),
            *values.watch(
                self.raw, self.births, design.coders, self.roles, codes, numbers, first_row, limit
            ),
        ]

    def take(
        self,
        design: Design,
        codes: Codes,
        times: Floats | None,
        first_row: int,
        findings: Sequence[Finding],
        scored_from: int,
    ) -> list[Alert]:
        """The alerts' revisions, in order. Rows before `scored_from` teach the tests, silently."""
        recent = Recent(design.graph, self.ring, self.time_ring, codes, times, first_row)
        stop, limit = first_row + codes.shape[1], self.threshold
        if self.is_restless:
            findings = [*findings, *self._advance_restless(design, recent, first_row, stop)]
        queue = [(*_order(finding, design), finding) for finding in findings]
        heapq.heapify(queue)
        alerts: list[Alert] = []
        while queue:
            finding = heapq.heappop(queue)[-1]
            alerts += self.casebook.catch_up(design, recent, finding.row, self.is_restless)
            if finding.kind == MECHANISM and finding.reference is not None:
                if not self.is_restless and self._shows_restlessness(finding, scored_from):
                    for later in self._turn_restless(design, recent, finding.row + 1, stop):
                        heapq.heappush(queue, (*_order(later, design), later))
                # Where rows follow the ones before, a slow change is only their usual drift.
                is_drift = design.follows_itself and finding.row - finding.onset > _SUDDEN
                if self.is_restless and (finding.gap <= LONG_CALM or is_drift):
                    continue
            if finding.row >= scored_from:
                alerts += self.casebook.take(finding, design, recent, scored_from, self.is_restless)
        if self.casebook.cases:
            alerts += self.casebook.catch_up(design, recent, stop, self.is_restless)
        if (
            self.is_restless
            and not design.follows_itself
            and stop % CALM_CHECKED_EVERY == 0
            and drift.is_calm(self.restless, limit)
        ):
            self.is_restless, self._windows, self.repeats[:] = False, None, 0
        remember(self.ring, codes, first_row)
        if times is not None:
            remember(self.time_ring, times, first_row)
        return alerts

    def _shows_restlessness(self, crossing: Finding, scored_from: int) -> bool:
        node = crossing.node
        self.repeats[node] = self.repeats[node] + 1 if crossing.gap < _RESTLESS_GAP else 1
        if crossing.row < scored_from:
            return bool(self.repeats.sum() >= 2)
        return (
            bool(self.repeats[node] >= _RESTLESS_REPEATS)
            or self.casebook.recent_incidents(crossing.row) >= _RESTLESS_INCIDENTS
        )

    def _turn_restless(self, design: Design, recent: Recent, row: int, stop: int) -> list[Finding]:
        """The recent rows show what is usual."""
        self.is_restless, start = True, recent.earliest(row - 1)
        columns = len(design.coders)
        self.restless, self.swaps = state = drift.new_state(columns), swaps.new_state(columns)
        self._windows = drift.Windows(design, recent)
        self._windows.advance(*state, recent, start, row, np.inf)
        return self._windows.advance(*state, recent, row, stop, self.threshold)

    def _advance_restless(
        self, design: Design, recent: Recent, start: int, stop: int
    ) -> list[Finding]:
        if self._windows is None or self._windows.graph is not recent.graph:
            self._windows = drift.Windows(design, recent)
            self._windows.refill(recent, start)
        return self._windows.advance(self.restless, self.swaps, recent, start, stop, self.threshold)


def _order(finding: Finding, design: Design) -> tuple[int, bool, float, str, str, int]:
    """By row. Within one, a finding that names its cause goes first, and then the strongest."""
    name = design.graph.names[finding.node]
    return finding.row, not finding.summary, -finding.evidence, name, finding.kind, id(finding)
