"""The account of the tables' scores: the node monitors, the blanks' part, and the history."""

from concurrent.futures import Executor

import numpy as np

from prequent.mechanisms.dirichlet import kernel, node_monitors
from prequent.mechanisms.dirichlet.history import kept_in_history
from prequent.mechanisms.dirichlet.layout import EXPECTED, SCORE, SUMS
from prequent.mechanisms.dirichlet.node_monitors import Schedule
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.network.compiled import Codes, Floats, Integers
from prequent.network.threads import share_out
from prequent.state.component import Component, Match
from prequent.state.fields import (
    LARGEST,
    Array,
    Count,
    Field,
    Follows,
    Growing,
    Number,
    Seen,
    Value,
    require,
)

CELLS_WORTH_A_THREAD = 100_000
_MOST_MARKS = 2_000


class Account(Component):
    def __init__(self, tables: Tables) -> None:
        self.nodes = len(tables.graph.names)
        self.schedule = Schedule.choose(tables.options.node_monitors, tables.graph)
        self.unscored_rows = 0
        self.blank_score = 0.0
        """The part of the total that belongs to families with a blank, and so to no mechanism."""
        self.history: dict[int, Floats] = {}
        """The mechanisms' sums, and the blanks', after earlier numbers of rows."""
        self.node_sums = np.zeros((2, self.nodes, SUMS))

    def fields(self) -> dict[str, Field]:
        sums = {"marginal": node_monitors.MARGINAL, "conditional": node_monitors.CONDITIONAL}
        return {
            "schedule": Value(self, "schedule", Schedule),
            "unscored_rows": Value(self, "unscored_rows", Count),
            "blank_score": Value(self, "blank_score", Number),
            "marks": Growing(self, "_marks", ("marks",), high=Seen.ROWS),
            "history": Growing(self, "_points", ("marks", self.nodes + 1, SUMS + 1), low=-LARGEST),
            **{n: Array(self.node_sums, at, Follows.NAME, low=-LARGEST) for n, at in sums.items()},
        }

    @property
    def _marks(self) -> Integers:
        return np.fromiter(self.history, np.int64)

    @_marks.setter
    def _marks(self, marks: Integers) -> None:
        require(len(marks) <= _MOST_MARKS and (np.diff(marks) > 0).all(), "its history is damaged")
        self.history = dict.fromkeys(marks.tolist(), np.zeros((self.nodes + 1, SUMS + 1)))

    @property
    def _points(self) -> Floats:
        return np.reshape(list(self.history.values()), (-1, self.nodes + 1, SUMS + 1))

    @_points.setter
    def _points(self, points: Floats) -> None:
        self.history = dict(zip(self.history, points, strict=True))

    def validate(self, rows: int) -> None:
        require(self.unscored_rows <= rows, "it refers to rows that it has not seen")

    def roll_back(self, past: "Account", present: "Account") -> None:
        self.schedule = present.schedule

    def keep_account(self, earlier: "Account", match: Match) -> None:
        super().keep_account(earlier, match)
        self.unscored_rows = earlier.unscored_rows
        self.history = {mark: self.moved(point, match) for mark, point in earlier.history.items()}

    def moved(self, sums: Floats, match: Match) -> Floats:
        """The scores of a column that has gone stay in the total, beside the blanks'."""
        new, old = match[Follows.NAME]
        placed = np.zeros((self.nodes + 1, sums.shape[1]))
        placed[new] = sums[old]
        placed[-1, [SCORE, EXPECTED]] = np.delete(sums, old, axis=0)[:, SCORE].sum()
        return placed

    def sampled(self, start: int, stop: int) -> Integers:
        """The rows among these that the node monitors read."""
        return self.schedule.rows(start, stop, self.unscored_rows)

    def with_blanks(self, mechanisms: Floats, blank_scores: Floats | None = None) -> Floats:
        """The blanks' score counts as expected, so the total's z rests on complete families."""
        blanks = np.zeros_like(mechanisms[..., :1, :])
        score = self.blank_score if blank_scores is None else blank_scores
        blanks[..., 0, SCORE] = blanks[..., 0, EXPECTED] = score
        return np.concatenate([mechanisms, blanks], axis=-2)

    def monitor_nodes(
        self, tables: Tables, rows: Codes, forecasts: Floats, pool: Executor | None
    ) -> None:
        tree = node_monitors.tree_for(tables.graph)
        plan = (tree.plan, tree.work_size) if tree else (np.zeros(0, np.int64), 0)
        results = np.zeros((len(rows), *self.node_sums.shape))

        def measure(part: slice) -> None:
            node_monitors.measure(tables.links, *plan, forecasts[part], rows[part], results[part])

        step = max(CELLS_WORTH_A_THREAD // forecasts.shape[1], 1)
        share_out(
            pool, measure, [slice(start, start + step) for start in range(0, len(rows), step)]
        )
        kernel.add_up(self.node_sums.reshape(-1), results.reshape(len(rows), -1))

    def record(
        self, first_row: int, rows: int, marks: Integers, sums: Floats, blank_scores: Floats | None
    ) -> None:
        """Add a block's blanks, and the mechanisms' `sums` at each of its marks."""
        at_marks = None
        if blank_scores is not None:
            running = np.cumsum(np.append(self.blank_score, blank_scores))
            self.blank_score, at_marks = float(running[-1]), running[marks - first_row]
        if len(marks):
            older = kept_in_history(self._marks, first_row + rows)
            self.history = {mark: self.history[mark] for mark in older.tolist()}
            points = self.with_blanks(sums, at_marks)
            self.history.update(zip(marks.tolist(), map(np.copy, points), strict=True))
