"""Decide what a table's crossing means: a change, or more of the table's usual wander.

On independent rows a table holds for long between changes, and each crossing is a finding. One that
changes again and again, with no such rest, wanders. Then its changes are judged by their size.
"""

import numpy as np

from prequent.encoding.columns import Bins
from prequent.encoding.design import Design
from prequent.encoding.order import is_unordered
from prequent.encoding.recent import Recent
from prequent.mechanisms.base import NEVER, Crossing
from prequent.mechanisms.dirichlet import layout
from prequent.monitors import swaps, wandering_table
from prequent.monitors.base import Learned, Monitor
from prequent.monitors.finding import MECHANISM, MISFIT, Finding
from prequent.monitors.wandering_table import YOUNG_ROWS, WanderingTable
from prequent.network.compiled import Floats
from prequent.options import Options
from prequent.state.component import Match
from prequent.state.fields import Array, Field, Follows, Seen

_CALM = 8_192
"""A table that goes so many rows without a crossing has ceased to wander."""
_REST = 4
"""A table has rested if it held for this many times the rows that its change took to show."""
# How many crossings it may still have without a rest: a fault's end, and a further step of it.
_AFTER_REST, _UNTRIED = 2, -1


class TablesMonitor(Monitor):
    def __init__(self, design: Design, options: Options, threshold: float) -> None:
        super().__init__(design, options, threshold)
        columns = len(design.coders)
        self.wanders = np.zeros(columns, np.bool_)
        self._spare_crossings = np.full(columns, _UNTRIED)
        self._last_onsets = np.zeros(columns, np.int64)
        self._bets, self._swaps = wandering_table.new_state(columns), swaps.new_state(columns)
        self._followed: dict[int, WanderingTable] = {}

    def fields(self) -> dict[str, Field]:
        sizes = np.array(self.design.graph.sizes[: len(self.wanders)])
        return {
            "wanders": Array(self.wanders, follows=Follows.FAMILY),
            "spare_crossings": Array(
                self._spare_crossings, follows=Follows.FAMILY, low=_UNTRIED, high=_AFTER_REST
            ),
            "last_onsets": Array(self._last_onsets, follows=Follows.NAME, high=Seen.ROWS),
            **wandering_table.declare(self._bets),
            **swaps.declare(self._swaps, sizes),
        }

    def copy(self) -> "TablesMonitor":
        clone = super().copy()
        clone._followed = {}
        return clone

    def keep_account(self, earlier: "TablesMonitor", match: Match) -> None:
        self._followed = {}

    def widen(self, design: Design) -> None:
        self.design, self._followed = design, {}

    @property
    def unreported_gaps(self) -> Floats:
        """The crossings that would be of no interest."""
        return np.where(self.wanders, float(_CALM), 0.0)

    def next_pause(self, row: int) -> int:
        return _next_check(row) if self.wanders.any() else NEVER

    def test_forecasts(self, learned: Learned) -> list[Finding]:
        recent, findings = learned.recent, list[Finding]()
        followed_to = dict.fromkeys(np.flatnonzero(self.wanders).tolist(), recent.first_row)
        names, calm_at = recent.graph.names, dict[int, int]()

        def cease_calm_tables(row: int) -> None:
            """Those that began to wander within this block, which then has no pause for them."""
            for node in [node for node, calm in calm_at.items() if calm <= row]:
                findings.extend(
                    self._follow(node, recent, followed_to.pop(node), calm_at.pop(node))
                )
                self._cease(node)

        for crossing in sorted(learned.forecasts.crossings, key=lambda c: (c.row, names[c.node])):
            node, stop = crossing.node, crossing.row + 1
            cease_calm_tables(crossing.row)
            if self.wanders[node] and crossing.gap <= _CALM:
                if node in calm_at:
                    calm_at[node] = _next_check(crossing.row + _CALM)
                continue
            if self.wanders[node]:
                calm_at.pop(node, None)
                findings += self._follow(node, recent, followed_to.pop(node), stop)
                self._cease(node)
            if crossing.is_fixed or self._is_change(crossing, recent):
                findings.append(_finding(crossing))
            else:
                self.wanders[node], followed_to[node] = True, stop
                calm_at[node] = _next_check(crossing.row + _CALM)
                findings += self._begin(crossing, recent)
        cease_calm_tables(recent.stop)
        for node, start in followed_to.items():
            findings += self._follow(node, recent, start, recent.stop)
        if recent.stop % _CALM == 0:
            for node in followed_to:
                if recent.stop - learned.tables.state(node)[layout.LAST_CROSSING] > _CALM:
                    self._cease(node)
        return findings

    def _is_change(self, crossing: Crossing, recent: Recent) -> bool:
        node, delay = crossing.node, crossing.row + 1 - crossing.onset
        held, spare = crossing.gap - delay, self._spare_crossings[node]
        if 2 * self.wanders.sum() > len(self.wanders):
            return False  # where most tables wander, the rest soon will
        has_rested = held >= max(YOUNG_ROWS, _REST * delay)
        if isinstance(self.design.coders[node], Bins):  # bins forecast a smooth series badly
            return has_rested and _looks_independent(crossing, recent)
        if self._follows_another(crossing):
            return False
        if spare == _UNTRIED:
            # After a merge, the reference has rows that this test never saw.
            counts = crossing.reference
            age = max(crossing.gap, 0 if counts is None else counts.sum() - len(counts))
            has_rested = age >= YOUNG_ROWS or _looks_independent(crossing, recent)
        spare = _AFTER_REST + 1 if has_rested or crossing.gap > _CALM else max(spare, 0)
        self._spare_crossings[node] = max(spare - 1, 0)
        return bool(spare)

    def _follows_another(self, crossing: Crossing) -> bool:
        """Where rows depend on the last, tables that change one after another are wandering."""
        self._last_onsets[crossing.node] = 0
        earlier = crossing.onset - self._last_onsets[self._last_onsets > 0]
        self._last_onsets[crossing.node] = crossing.onset
        has_company = ((earlier > YOUNG_ROWS) & (earlier < 2 * _CALM)).any()
        return bool(self.design.is_learned and self.design.lags and has_company)

    def _begin(self, crossing: Crossing, recent: Recent) -> list[Finding]:
        """The recent rows before this change show what is usual."""
        node = crossing.node
        table = WanderingTable(self.design, node, recent, self._bets[node], self._swaps[node])
        self._followed[node] = table
        return table.begin(recent, crossing.onset, crossing.row + 1, self.threshold)

    def _follow(self, node: int, recent: Recent, start: int, stop: int) -> list[Finding]:
        if start == stop:
            return []
        if node not in self._followed:
            table = WanderingTable(self.design, node, recent, self._bets[node], self._swaps[node])
            self._followed[node] = table
            table.refill(recent, start)
        return self._followed[node].advance(recent, start, stop, self.threshold)

    def _cease(self, node: int) -> None:
        self.wanders[node] = False
        self._followed.pop(node, None)


def _next_check(row: int) -> int:
    return row + _CALM - row % _CALM


def _looks_independent(crossing: Crossing, recent: Recent) -> bool:
    """Of the few rows before a change."""
    start = max(crossing.row + 1 - int(crossing.gap), recent.earliest(crossing.row))
    codes = recent.read([crossing.node], start, max(crossing.onset, start))[0]
    return is_unordered(codes) or (len(codes) >= YOUNG_ROWS and not np.ptp(codes))


def _finding(crossing: Crossing) -> Finding:
    kind = MISFIT if crossing.is_fixed else MECHANISM
    where = (crossing.row, crossing.node, kind, crossing.onset)
    return Finding(*where, crossing.evidence, reference=crossing.reference, gap=crossing.gap)
