"""One version of a model: each block goes through its mechanisms, its monitors and its alerts."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import cast

import numpy as np
from numpy.typing import NDArray

from prequent.alerts.alert import Alert
from prequent.alerts.dispatch import to_alerts
from prequent.alerts.tracker import Tracker
from prequent.clock.clock import Clock
from prequent.clock.periods import Period
from prequent.clock.summary import Summary
from prequent.encoding.batch import Batch
from prequent.encoding.design import Design
from prequent.encoding.recent import Recent, RecentRows, Rows
from prequent.mechanisms.base import Block, Forecasts
from prequent.mechanisms.dirichlet import evidence
from prequent.mechanisms.dirichlet.account import Account
from prequent.mechanisms.dirichlet.hidden import HIDDEN_AFTER_ROWS, break_symmetry
from prequent.mechanisms.dirichlet.mechanism import Dirichlet
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.mechanisms.regression.mechanism import Regressions
from prequent.monitors.base import Learned
from prequent.monitors.fields.cells import NOT_BLANK, NOT_FOR_PERIODS, Excuses
from prequent.monitors.finding import Finding
from prequent.monitors.missing import MissingMonitor
from prequent.monitors.registry import MONITORS
from prequent.monitors.repeats import RepeatsMonitor
from prequent.monitors.tables import TablesMonitor
from prequent.network.cells import BLANK, SET
from prequent.network.compiled import Floats
from prequent.state.component import Component
from prequent.state.fields import require


class Care(IntEnum):
    """How much is done with a block. Each does all that the one before it does."""

    FORECASTS = 0
    """Only the tables' scores are wanted, as of a member or a proposed graph."""
    TESTS = 1
    """The tests of tables and values learn what is usual, from rows that were judged before."""
    ALERTS = 2


@dataclass(frozen=True)
class Scored:
    log_score: Floats
    flags: NDArray[np.uint8]
    alerts: Sequence[Alert] = ()
    """Every revision of an alert that these rows led to, in order."""
    combined: Floats | None = None
    """The score of the members' mixture, if the model has members."""
    summaries: Sequence[Summary] = ()
    """Those of the spans of event time that these rows closed, in order."""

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
            [summary for part in parts for summary in part.summaries],
        )


class Learner(Component):
    def __init__(self, design: Design, tables: Tables) -> None:
        options = tables.options
        threshold = evidence.threshold(options.rows_per_false_alert, len(design.coders))
        self.design = design
        self.dirichlet = Dirichlet(design, tables, threshold)
        self.regressions = Regressions(design, threshold, tables.rows)
        self.recent = RecentRows(design, tables.rows)
        self.monitors = {name: kind(design, options, threshold) for name, kind in MONITORS.items()}
        self.clock = Clock(design, options)
        self.tracker = Tracker(design, threshold, options.metrics)

    def parts(self) -> Mapping[str, Component]:
        return {
            "dirichlet": self.dirichlet,
            "regressions": self.regressions,
            "recent": self.recent,
            **self.monitors,
            "clock": self.clock,
            "alerts": self.tracker,
        }

    def validate(self, rows: int) -> None:
        """A last guard for what no rule foresaw. By now the kernels are safe to run."""
        trial, design = self.copy(), self.design
        codes = np.zeros((len(design.graph.names), 2), np.int16)
        codes[::2, 1] = BLANK
        codes[len(design.coders) :] = SET
        numbers, keys = np.zeros((len(design.number_nodes), 2)), np.zeros(2, np.int64)
        scored = trial.learn(Block(codes, np.ones(2), numbers, keys, batch=Batch(2, {})))
        require(
            np.isfinite(scored.log_score).all() and np.isfinite(trial.monitor_sums()).all(),
            "its tables give scores that are not finite",
        )

    def copy(self) -> "Learner":
        clone = super().copy()
        clone.monitors = {name: monitor.copy() for name, monitor in self.monitors.items()}
        return clone

    @property
    def tables(self) -> Tables:
        return self.dirichlet.tables

    @property
    def account(self) -> Account:
        return self.dirichlet.account

    @property
    def unscored_rows(self) -> int:
        return self.dirichlet.account.unscored_rows

    @property
    def crossings(self) -> TablesMonitor:
        return cast(TablesMonitor, self.monitors["crossings"])

    @property
    def latest_time(self) -> float | None:
        """How far the rows have brought event time. Ticks do not move it."""
        return self.clock.periods.latest if self.clock.keeps_time else None

    @property
    def awaits_rows(self) -> bool:
        """Whether a tick could bring news. Once false, it stays so until rows come."""
        faults = (spell.fault for spell in self.tracker.open_spells() if not spell.is_held)
        is_told = any(fault and fault.is_known_silence for fault in faults)
        return self.clock.keeps_time and not (is_told or self.clock.periods.is_long_silent)

    def tick(self, time: float) -> Scored:
        """Let event time pass with no rows, which may give alerts and summaries.

        `time` may be before `latest_time`. An alert's `raised_at` must be a row that has come.
        """
        periods = list(self.clock.periods.close(time, self.tables.rows - 1))
        recent = self.latest()
        alerts = to_alerts([], periods, recent, self.tracker, self.clock)
        return replace(Scored.joined([]), alerts=alerts, summaries=self.clock.end_block(recent))

    def latest(self) -> Recent:
        """The recent rows, between two blocks."""
        no_rows = Rows(*(part[..., :0] for part in self.recent.rings.arrays))
        return self.recent.and_then(no_rows, np.zeros(0), np.zeros(0))

    def monitor_sums(self) -> Floats:
        return self.dirichlet.monitor_sums()

    def widen(self, design: Design) -> None:
        self.design = self.recent.design = design
        self.dirichlet.widen(design)
        self.clock.widen(design)
        for monitor in self.monitors.values():
            monitor.widen(design)

    def learn_unscored(self, block: Block, care: Care, excuses: Excuses | None = None) -> Scored:
        """Learn rows that join no monitor of the tables, even where the model is frozen."""
        with self.dirichlet.unscored(len(block)):
            return self.learn(block, None, care, excuses)

    def learn(
        self,
        block: Block,
        pool: Executor | None = None,
        care: Care = Care.ALERTS,
        excuses: Excuses | None = None,
    ) -> Scored:
        """Score and learn each row in turn."""
        parts, start = [], 0
        while start < len(block):
            row = self.tables.rows
            pauses = (monitor.next_pause(row) for monitor in self.monitors.values())
            pause = min(self.clock.next_pause(row), *pauses)
            if row < HIDDEN_AFTER_ROWS:
                pause = min(pause, HIDDEN_AFTER_ROWS)
            rows = self.dirichlet.prepare(block, start, min(pause - row, len(block) - start))
            span = slice(start, start + rows)
            excused = None if excuses is None else excuses[:, span]
            parts.append(self._learn_between_pauses(block[span], pool, care, excused))
            start += rows
        return Scored.joined(parts)

    def _learn_between_pauses(
        self, block: Block, pool: Executor | None, care: Care, excuses: Excuses | None
    ) -> Scored:
        first_row, monitors = self.tables.rows, self.monitors.values()
        rows = Rows(block.codes, block.numbers, block.keys)
        recent = self.recent.and_then(rows, block.times, block.utc_offsets)
        findings, periods = list[Finding](), list[Period]()
        of_numbers = Forecasts(np.zeros(0), np.zeros(0, np.uint8))

        def test_values() -> None:
            for monitor in monitors:
                is_of_blanks = excuses is not None and isinstance(monitor, MissingMonitor)
                seen = _excused(block, excuses, NOT_BLANK) if is_of_blanks else block
                findings.extend(monitor.test_values(seen, first_row))

        def beside_the_tables() -> None:
            nonlocal of_numbers, periods
            if care is Care.ALERTS and self.regressions.names:
                of_numbers = self.regressions.learn(block, recent, None, test_values)
            else:
                test_values()
            if care is Care.ALERTS:
                is_repeat = cast(RepeatsMonitor, self.monitors["repeats"]).is_repeat
                seen = _excused(block, excuses, NOT_FOR_PERIODS)
                periods = self.clock.take(seen, first_row, is_repeat)

        self.dirichlet.leave_unreported(self.crossings.unreported_gaps if care else math.inf)
        forecasts = self.dirichlet.learn(block, recent, pool, beside_the_tables)
        learned = Learned(forecasts, of_numbers, self.tables, recent)
        for monitor in monitors if care else ():
            if monitor.relearns or care is Care.ALERTS:
                findings += monitor.test_forecasts(learned)
        alerts, summaries = list[Alert](), list[Summary]()
        if care is Care.ALERTS:
            alerts = to_alerts(findings, periods, recent, self.tracker, self.clock)
            summaries = self.clock.end_block(recent)
        self.recent.remember(recent)
        if self.tables.rows == HIDDEN_AFTER_ROWS and self.dirichlet.learns:
            self._tell_hidden_states_apart()
        return Scored(forecasts.log_score, forecasts.flags, alerts, summaries=summaries)

    def _tell_hidden_states_apart(self) -> None:
        blanks = cast(MissingMonitor, self.monitors["missing"]).blanks
        if hidden := np.flatnonzero(blanks == HIDDEN_AFTER_ROWS).tolist():
            break_symmetry(self.tables, hidden, self.design.chain)


def _excused(block: Block, excuses: Excuses | None, least: int) -> Block:
    """With those cells as if they had been set, which no test takes for a value or for a blank."""
    if excuses is None:
        return block
    codes = block.codes.copy()
    codes[: len(excuses)][excuses >= least] = SET
    return replace(block, codes=codes)
