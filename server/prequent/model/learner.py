"""One version of a model: each block goes through its mechanisms, its monitors and its alerts."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from prequent.alerts.alert import Alert
from prequent.alerts.dispatch import to_alerts
from prequent.alerts.tracker import Tracker
from prequent.encoding.design import Design
from prequent.encoding.recent import RecentRows
from prequent.mechanisms.base import Block
from prequent.mechanisms.dirichlet import evidence
from prequent.mechanisms.dirichlet.account import Account
from prequent.mechanisms.dirichlet.hidden import HIDDEN_AFTER_ROWS, break_symmetry
from prequent.mechanisms.dirichlet.mechanism import Dirichlet
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.monitors.base import Learned
from prequent.monitors.drift import DriftMonitor
from prequent.monitors.finding import Finding
from prequent.monitors.missing import MissingMonitor
from prequent.monitors.registry import MONITORS
from prequent.network.cells import BLANK, SET
from prequent.network.compiled import Floats
from prequent.state.component import Component
from prequent.state.fields import require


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


class Learner(Component):
    def __init__(self, design: Design, tables: Tables) -> None:
        options = tables.options
        threshold = evidence.threshold(options.rows_per_false_alert, len(design.coders))
        self.design = design
        self.dirichlet = Dirichlet(design, tables, threshold)
        self.recent = RecentRows(design.graph, tables.rows)
        self.monitors = {name: kind(design, options, threshold) for name, kind in MONITORS.items()}
        self.tracker = Tracker(design)

    def parts(self) -> Mapping[str, Component]:
        return {
            "dirichlet": self.dirichlet,
            "recent": self.recent,
            **self.monitors,
            "alerts": self.tracker,
        }

    def validate(self, rows: int) -> None:
        """A last guard for what no rule foresaw. By now the kernels are safe to run."""
        trial, design = self.copy(), self.design
        codes = np.zeros((len(design.graph.names), 2), np.int16)
        codes[::2, 1] = BLANK
        codes[len(design.coders) :] = SET
        scored = trial.learn(Block(codes, np.ones(2), np.zeros((len(design.measured), 2))))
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
    def drift(self) -> DriftMonitor:
        return cast(DriftMonitor, self.monitors["drift"])

    def monitor_sums(self) -> Floats:
        return self.dirichlet.monitor_sums()

    def widen(self, design: Design) -> None:
        self.design, self.recent.graph = design, design.graph
        self.dirichlet.widen(design)
        for monitor in self.monitors.values():
            monitor.widen(design)

    def learn_unscored(self, block: Block) -> Floats:
        """Learn rows that raise no alert and join no monitor, even where the model is frozen."""
        with self.dirichlet.unscored(len(block)):
            return self.learn(block).log_score

    def learn(self, block: Block, pool: Executor | None = None) -> Scored:
        """Score and learn each row in turn."""
        parts, start = [], 0
        while start < len(block):
            row = self.tables.rows
            pause = min(monitor.next_pause(row) for monitor in self.monitors.values())
            if row < HIDDEN_AFTER_ROWS:
                pause = min(pause, HIDDEN_AFTER_ROWS)
            rows = self.dirichlet.prepare(block, start, min(pause - row, len(block) - start))
            parts.append(self._learn_between_pauses(block[start : start + rows], pool))
            start += rows
        return Scored.joined(parts)

    def _learn_between_pauses(self, block: Block, pool: Executor | None) -> Scored:
        first_row, monitors, drift = self.tables.rows, self.monitors.values(), self.drift
        findings: list[Finding] = []

        def test_values() -> None:
            for monitor in monitors:
                findings.extend(monitor.test_values(block, first_row))

        self.dirichlet.unreported_gap = drift.unreported_gap
        forecasts = self.dirichlet.learn(block, pool, test_values)
        recent = self.recent.and_then(block.codes, block.times, block.utc_offsets)
        learned = Learned(forecasts, self.tables, recent)
        for monitor in monitors:
            findings += monitor.test_forecasts(learned)
        alerts = to_alerts(findings, learned.recent, self.tracker, drift, self.unscored_rows)
        self.recent.remember(block.codes, block.times, block.utc_offsets)
        if self.tables.rows == HIDDEN_AFTER_ROWS and self.dirichlet.learns:
            self._tell_hidden_states_apart()
        return Scored(forecasts.log_score, forecasts.flags, alerts)

    def _tell_hidden_states_apart(self) -> None:
        blanks = cast(MissingMonitor, self.monitors["missing"]).blanks
        if hidden := np.flatnonzero(blanks == HIDDEN_AFTER_ROWS).tolist():
            break_symmetry(self.tables, hidden, self.design.chain)
