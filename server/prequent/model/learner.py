"""Drive the kernel over encoded rows, and handle the events at which it stops."""

import copy
import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from operator import call
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prequent.alerts.alert import Alert
from prequent.alerts.dispatch import CALM_CHECKED_EVERY, LONG_CALM, Watch
from prequent.encoding.design import Design
from prequent.encoding.lags import NO_SLOTS
from prequent.mechanisms.dirichlet import evidence, kernel, layout, node_monitors, stepping
from prequent.mechanisms.dirichlet.hidden import HIDDEN_AFTER_ROWS, break_symmetry
from prequent.mechanisms.dirichlet.history import kept_in_history, new_marks
from prequent.mechanisms.dirichlet.lanes import WIDTH
from prequent.mechanisms.dirichlet.node_monitors import Schedule
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.monitors import misfit, missing, values
from prequent.monitors.finding import MECHANISM, MISFIT, Finding
from prequent.network.compiled import Codes, Floats, Integers
from prequent.network.threads import share_out

_BEFORE_ALL_TIMES = -1e15
_CELLS_WORTH_A_THREAD = 100_000
_SAMPLED_CELLS = 1 << 20
"""The most table cells that are held for the node monitors at a time."""


@dataclass(frozen=True)
class Scored:
    log_score: Floats
    flags: NDArray[np.uint8]
    alerts: Sequence[Alert] = ()
    """Every revision of an alert that these rows led to, in order."""
    combined: Floats | None = None
    """The score of the members' mixture, if the model has members."""

    @classmethod
    def joined(cls, parts: Sequence["Scored"]) -> "Scored":
        if len(parts) == 1:
            return parts[0]
        combined = [part.combined for part in parts if part.combined is not None]
        return cls(
            np.concatenate([np.zeros(0), *(part.log_score for part in parts)]),
            np.concatenate([np.zeros(0, np.uint8), *(part.flags for part in parts)]),
            [alert for part in parts for alert in part.alerts],
            np.concatenate(combined) if combined else None,
        )


@dataclass(frozen=True)
class Run:
    """Rows, ready to learn. Codes must be below their variables' sizes."""

    codes: Codes
    weights: Floats
    numbers: Floats
    """The raw values of the design's measured columns."""
    times: Floats | None = None
    slots: Integers = field(default_factory=lambda: NO_SLOTS)
    beliefs: Floats = field(default_factory=lambda: np.zeros((1, 0)))
    """A hidden Markov model's, which learning moves on. `slots` has each row's place among them."""

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: slice) -> "Run":
        if rows.indices(len(self)) == (0, len(self), 1):
            return self
        codes, numbers = self.codes[:, rows].copy(), self.numbers[:, rows].copy()
        times = None if self.times is None else self.times[rows]
        return Run(codes, self.weights[rows], numbers, times, self.slots[rows], self.beliefs)


class Learner:
    def __init__(self, design: Design, tables: Tables, schedule: Schedule | None = None) -> None:
        options, graph = tables.options, tables.graph
        self.design, self.tables = design, tables
        self.schedule = schedule or Schedule.choose(options.node_monitors, graph)
        self.unscored_rows = 0
        self.blank_score = 0.0
        """The part of the total that belongs to families with a blank, and so to no mechanism."""
        self.history: dict[int, Floats] = {}
        """What `monitor_sums` was after earlier numbers of rows."""
        self.node_sums = np.zeros((2, len(graph.names), layout.SUMS))
        self.latest_time = _BEFORE_ALL_TIMES
        self.misfits: frozenset[str] = frozenset()
        self.watch = Watch(
            design, evidence.threshold(options.rows_per_false_alert, len(design.coders))
        )
        is_frozen = options.forgetting == "frozen"
        self._tests_file = options.prior == "network" and not is_frozen
        self._settings = np.zeros(5)
        self._settings[stepping.LEARNS] = not is_frozen
        self._settings[stepping.MIXES] = options.forgetting == "auto"
        self._settings[stepping.TESTS_PRIOR] = is_frozen and options.prior == "network"
        self._settings[stepping.THRESHOLD] = evidence.crossing_level(self.watch.threshold)

    def copy(self) -> "Learner":
        twin = copy.copy(self)
        twin.tables, twin.watch = self.tables.copy(), self.watch.copy()
        twin.node_sums = self.node_sums.copy()
        context = list(enumerate(self.tables.graph.sizes))[len(self.design.coders) :]
        twin.tables.context_counts = {node: self.watch.counts(node, size) for node, size in context}
        return twin

    def monitor_sums(self) -> Floats:
        """Each mechanism's sums and log evidence, and then a row for the families with blanks."""
        return _with_blanks(self.tables.mechanisms(), self.blank_score)

    def widen(self, design: Design) -> None:
        self.design, self.tables = design, self.tables.widened(design.graph)
        self.watch.roles = values.roles_of(design)

    def learn_unscored(self, run: Run) -> Floats:
        """Learn rows that raise no alert and join no monitor, even where the model is frozen."""
        learns, schedule = self._settings[stepping.LEARNS], self.schedule
        self._settings[stepping.LEARNS], self.schedule = 1.0, Schedule(0, 0)
        self.unscored_rows = self.tables.rows + len(run)
        scores = self.learn(run).log_score
        self._settings[stepping.LEARNS], self.schedule = learns, schedule
        self.history, self.blank_score = {}, 0.0
        self.tables.forget_scores()
        return scores

    def learn(self, run: Run, pool: Executor | None = None) -> Scored:
        """Score and learn each row in turn."""
        parts, start = [], 0
        while start < len(run):
            row = self.tables.rows
            stop = min(self._next_pause(row), row + len(run) - start)
            sampled = self.schedule.rows(row, stop, self.unscored_rows)
            if len(sampled) > (most := max(_SAMPLED_CELLS // self.tables.graph.cells, 1)):
                stop = int(sampled[most])
            if run.times is not None and self.tables.options.time_half_life:
                stop = row + self._pass_time(run.times[start : start + stop - row])
            part = run[start : start + stop - row]
            parts.append(
                self._learn_run(part, sampled[sampled < stop] if len(sampled) else sampled, pool)
            )
            start += len(part)
        return Scored.joined(parts)

    def _next_pause(self, row: int) -> int:
        """The next row count at which all nodes must stand still together."""
        pause = (
            row + CALM_CHECKED_EVERY - row % CALM_CHECKED_EVERY if self.watch.is_restless else 2**62
        )
        if self._tests_file and row < misfit.LOOKS[-1]:
            pause = min(pause, next(look for look in misfit.LOOKS if look > row))
        return min(pause, HIDDEN_AFTER_ROWS) if row < HIDDEN_AFTER_ROWS else pause

    def _pass_time(self, times: Floats) -> int:
        """Time that runs backwards, or is blank, counts as none."""
        latest = np.fmax.accumulate(np.append(self.latest_time, times[: len(self.tables.gains)]))
        rows = self.tables.pass_time(
            np.diff(latest) / (self.tables.options.time_half_life or math.inf)
        )
        self.latest_time = float(latest[rows])
        return rows

    def _learn_run(self, run: Run, sampled: Integers, pool: Executor | None) -> Scored:
        tables, codes, rows, groups = self.tables, run.codes, len(run), len(self.tables.states)
        first_row, has_blanks = tables.rows, bool(codes.min() < 0)
        marks = new_marks(first_row, first_row + rows)
        progress, flags = np.zeros(groups, np.int64), np.zeros(rows, np.uint8)
        scores = np.empty((groups + has_blanks, rows))
        history = np.empty((max(len(marks), 1), groups * WIDTH, layout.SUMS + 1))
        forecasts = np.empty((len(sampled), tables.graph.cells))
        self._settings[stepping.UNREPORTED_GAP] = LONG_CALM * self.watch.is_restless
        chain = self.design.chain if len(run.slots) else None
        model: list[Any] = [tables.records, tables.states, tables.parents, tables.seat_of]
        model += [*tables.links, self._settings, tables.gains]
        given: list[Any] = [run.weights, first_row, marks, sampled, progress, scores, flags]
        given += [history, tuple(chain or (-1, -1)), run.slots]
        step = partial(kernel.learn, tables.seats, codes, forecasts, run.beliefs, (*model, *given))
        advance = partial(self._advance, step, progress, has_blanks)
        tests = partial(
            self.watch.test_values, self.design, codes, run.numbers, first_row, has_blanks
        )
        if codes.size + forecasts.size < 2 * _CELLS_WORTH_A_THREAD:
            findings = advance(range(groups)) + tests()
        else:
            # The widest groups go first, so that the threads finish together.
            each = (
                [range(groups)]
                if has_blanks
                else [range(g, g + 1) for g in reversed(range(groups))]
            )
            pieces = [*(partial(advance, own) for own in each), tests]
            findings = [finding for own in share_out(pool, call, pieces) for finding in own]

        if len(sampled):
            self._monitor_nodes(codes[:, sampled - first_row].T.copy(), forecasts, pool)
        if len(marks) or has_blanks:
            self._record(marks, history, rows, scores[-1] if has_blanks else None)
        tables.rows += rows
        if self._tests_file and tables.rows in misfit.LOOKS:
            found = misfit.look(tables, self.watch.threshold, self.misfits)
            self.misfits |= {tables.graph.names[finding.node] for finding in found}
            findings += found
        alerts = self.watch.take(
            self.design, codes, run.times, first_row, findings, self.unscored_rows
        )
        if tables.rows == HIDDEN_AFTER_ROWS and self._settings[stepping.LEARNS]:
            is_hidden = self.watch.missing[:, missing.BLANKS] == HIDDEN_AFTER_ROWS
            if is_hidden.any():
                break_symmetry(tables, is_hidden.nonzero()[0].tolist(), self.design.chain)
        log_score = np.zeros(rows)
        kernel.add_up(log_score, scores)
        return Scored(log_score, flags, alerts)

    def _advance(
        self, step: Callable[..., bool], progress: Integers, has_blanks: bool, groups: range
    ) -> list[Finding]:
        findings = []
        while step(groups.start, groups.stop, has_blanks):
            pooled = evidence.pooled_evidence(self.tables.states[groups.start : groups.stop])
            for group, lane in np.argwhere(pooled > self._settings[stepping.THRESHOLD]).tolist():
                group += groups.start
                findings.append(
                    self._restart(group, lane, self.tables.rows + int(progress[group]) - 1)
                )
        return findings

    def _restart(self, group: int, lane: int, row: int) -> Finding:
        """Report, and restart, a node whose evidence crossed at `row`."""
        tables = self.tables
        seat, state = tables.seats[group * WIDTH + lane], tables.states[group, :, lane]
        node, states = int(seat[layout.NODE]), int(seat[layout.STATES])
        is_misfit = bool(self._settings[stepping.TESTS_PRIOR])
        counted = tables.block(node)[:, :states, layout.REFERENCE] + 1 / states
        parts = state[layout.EVIDENCE : layout.ONSET] * evidence.WEIGHTS
        finding = Finding(
            row,
            node,
            MISFIT if is_misfit else MECHANISM,
            int(state[layout.ONSET + parts.argmax()]),
            math.log(parts.sum()),
            reference=tables.prior(node).copy() if is_misfit else counted,
            gap=row - state[layout.LAST_CROSSING],
        )
        evidence.restart(tables.records, tables.states[group], seat, lane, row)
        return finding

    def _monitor_nodes(self, rows: Codes, forecasts: Floats, pool: Executor | None) -> None:
        tree = node_monitors.tree_for(self.tables.graph)
        plan = (tree.plan, tree.work_size) if tree else (np.zeros(0, np.int64), 0)
        results = np.zeros((len(rows), *self.node_sums.shape))

        def measure(part: slice) -> None:
            node_monitors.measure(
                self.tables.links, *plan, forecasts[part], rows[part], results[part]
            )

        step = max(_CELLS_WORTH_A_THREAD // forecasts.shape[1], 1)
        share_out(
            pool, measure, [slice(start, start + step) for start in range(0, len(rows), step)]
        )
        kernel.add_up(self.node_sums.reshape(-1), results.reshape(len(rows), -1))

    def _record(
        self, marks: Integers, history: Floats, rows: int, blank_scores: Floats | None
    ) -> None:
        first_row, at_marks = self.tables.rows, np.full(len(marks), self.blank_score)
        if blank_scores is not None:
            running = np.cumsum(np.append(self.blank_score, blank_scores))
            self.blank_score, at_marks = float(running[-1]), running[marks - first_row]
        if len(marks):
            older = kept_in_history(np.fromiter(self.history, np.int64), first_row + rows)
            self.history = {mark: self.history[mark] for mark in older.tolist()}
            points = _with_blanks(history[:, self.tables.seat_of], at_marks)
            self.history.update(zip(marks.tolist(), map(np.copy, points), strict=True))


def _with_blanks(mechanisms: Floats, blank_score: Floats | float) -> Floats:
    """The blanks' score counts as expected, so that the total's z rests on complete families."""
    blanks = np.zeros_like(mechanisms[..., :1, :])
    blanks[..., 0, layout.SCORE] = blanks[..., 0, layout.EXPECTED] = blank_score
    return np.concatenate([mechanisms, blanks], axis=-2)
