"""Drive the kernel over a block of rows, and handle the crossings at which it stops."""

import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from operator import call
from typing import Any

import numpy as np

from prequent.encoding import clock
from prequent.encoding.design import Design
from prequent.encoding.recent import Recent
from prequent.mechanisms.base import Block, Crossing, Forecasts, Mechanism
from prequent.mechanisms.dirichlet import evidence, kernel, layout, stepping
from prequent.mechanisms.dirichlet.account import CELLS_WORTH_A_THREAD, Account
from prequent.mechanisms.dirichlet.history import new_marks
from prequent.mechanisms.dirichlet.lanes import WIDTH
from prequent.mechanisms.dirichlet.node_monitors import Schedule
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.network.compiled import Floats, Integers
from prequent.network.threads import share_out
from prequent.state.component import Component, Match
from prequent.state.fields import LARGEST, Array, Field

_ROWS_BEHIND_A_STORED_TIME = 1_000
"""Version 1 did not count them. So many must lag behind such a time to overrule it."""
_USUAL_STATES, _COST_OF_BLANKS = 4, 3
_SAMPLED_CELLS = 1 << 20
"""The most table cells that are held for the node monitors at a time."""


class Dirichlet(Mechanism):
    version = 2

    def __init__(self, design: Design, tables: Tables, threshold: float) -> None:
        options = tables.options
        self.chain, self.tables, self.account = design.chain, tables, Account(tables)
        self.clock, self._columns = clock.new_clock(), len(design.coders)
        is_frozen = options.forgetting == "frozen"
        self._settings = np.zeros(stepping.UNREPORTED_GAPS + len(design.graph.names))
        self._settings[stepping.LEARNS] = not is_frozen
        self._settings[stepping.MIXES] = options.forgetting == "auto"
        self._settings[stepping.TESTS_PRIOR] = is_frozen and options.prior == "network"
        self._settings[stepping.THRESHOLD] = evidence.crossing_level(threshold)

    def fields(self) -> dict[str, Field]:
        return {"clock": Array(self.clock, low=-LARGEST)}

    def upgrade(self, fields: dict[str, Any], version: int) -> dict[str, Any]:
        return {"clock": clock.new_clock(fields["latest_time"], _ROWS_BEHIND_A_STORED_TIME)}

    def parts(self) -> Mapping[str, Component]:
        return {"tables": self.tables, "account": self.account}

    def roll_back(self, past: "Dirichlet", present: "Dirichlet") -> None:
        self.clock = present.clock.copy()

    def keep_account(self, earlier: "Dirichlet", match: Match) -> None:
        blanks = self.account.moved(earlier.monitor_sums(), match)[-1]
        self.account.blank_score = float(blanks[layout.SCORE])
        if clock.is_set(earlier.clock):
            self.clock = earlier.clock.copy()

    @property
    def learns(self) -> bool:
        return bool(self._settings[stepping.LEARNS])

    @property
    def alert_evidence(self) -> float:
        """The log of the evidence at which a node crosses."""
        return math.log(self._settings[stepping.THRESHOLD])

    def leave_unreported(self, gaps: Floats | float) -> None:
        """A column that crosses within its gap of its last crossing begins anew in silence."""
        self._settings[stepping.UNREPORTED_GAPS :][: self._columns] = gaps

    def monitor_sums(self) -> Floats:
        """Each mechanism's sums and log evidence, and then a row for the families with blanks."""
        return self.account.with_blanks(self.tables.mechanisms())

    def widen(self, design: Design) -> None:
        self.tables = self.tables.widened(design.graph)

    @contextmanager
    def unscored(self, rows: int) -> Iterator[None]:
        """The next rows join no monitor, and are learned even where the model is frozen."""
        learns, account, schedule = self.learns, self.account, self.account.schedule
        self._settings[stepping.LEARNS], account.schedule = True, Schedule(0, 0)
        account.unscored_rows = self.tables.rows + rows
        yield
        self._settings[stepping.LEARNS], account.schedule = learns, schedule
        account.history, account.blank_score = {}, 0.0
        self.tables.forget_scores()

    def prepare(self, block: Block, start: int, most_rows: int) -> int:
        row, rows = self.tables.rows, most_rows
        sampled = self.account.sampled(row, row + rows)
        if len(sampled) > (most := max(_SAMPLED_CELLS // self.tables.graph.cells, 1)):
            rows = int(sampled[most]) - row
        if block.times is not None and (half_life := self.tables.options.time_half_life):
            rows = self._pass_time(block.times[start : start + rows], half_life)
        return rows

    def _pass_time(self, times: Floats, half_life: float) -> int:
        """Fade the counts for as many of these rows as the tables take, and say how many."""
        steps = clock.advance(self.clock.copy(), times[: len(self.tables.gains)], half_life)
        rows = self.tables.pass_time(steps / half_life)
        clock.advance(self.clock, times[:rows], half_life)
        return rows

    def learn(
        self, block: Block, recent: Recent, pool: Executor | None, beside: Callable[[], object]
    ) -> Forecasts:
        tables, codes, rows, groups = self.tables, block.codes, len(block), len(self.tables.states)
        first_row, has_blanks = tables.rows, block.has_blanks
        marks = new_marks(first_row, first_row + rows)
        sampled = self.account.sampled(first_row, first_row + rows)
        progress, flags = np.zeros(groups, np.int64), np.zeros(rows, np.uint8)
        scores = np.empty((groups + has_blanks, rows))
        history = np.empty((max(len(marks), 1), groups * WIDTH, layout.SUMS + 1))
        forecasts = np.empty((len(sampled), tables.graph.cells))
        chain = self.chain if len(block.slots) else None
        model: list[Any] = [tables.records, tables.states, tables.parents, tables.seat_of]
        model += [*tables.links, self._settings, tables.gains]
        given: list[Any] = [block.weights, first_row, marks, sampled, progress, scores, flags]
        given += [history, tuple(chain or (-1, -1)), block.slots]
        given += kernel.addresses(len(sampled) > 0, has_blanks)
        step = partial(
            kernel.learn, tables.seats, codes, forecasts, block.beliefs, (*model, *given)
        )
        crossings: list[Crossing] = []
        advance = partial(self._advance, step, progress, has_blanks, crossings)
        # A wide node sums over all of its states, and so costs as much as many narrow ones.
        cells = rows * max(len(codes), sum(tables.graph.sizes) // _USUAL_STATES)
        cells *= _COST_OF_BLANKS if has_blanks else 1
        if cells + forecasts.size < 2 * CELLS_WORTH_A_THREAD:
            advance(range(groups))
            beside()
        else:
            # Blanks tie the groups together. Otherwise the widest go first, to finish together.
            spans = [range(group, group + 1) for group in reversed(range(groups))]
            pieces = [partial(advance, span) for span in ([range(groups)] if has_blanks else spans)]
            work: list[Callable[[], object]] = [*pieces, beside]
            share_out(pool, call, work)

        if len(sampled):
            rows_sampled = codes[:, sampled - first_row].T.copy()
            self.account.monitor_nodes(tables, rows_sampled, forecasts, pool)
        if len(marks) or has_blanks:
            blank_scores = scores[-1] if has_blanks else None
            self.account.record(first_row, rows, marks, history[:, tables.seat_of], blank_scores)
        tables.rows += rows
        log_score = np.zeros(rows)
        kernel.add_up(log_score, scores)
        return Forecasts(log_score, flags, crossings)

    def _advance(
        self,
        step: Callable[..., bool],
        progress: Integers,
        has_blanks: bool,
        crossings: list[Crossing],
        groups: range,
    ) -> None:
        while step(groups.start, groups.stop, has_blanks):
            pooled = evidence.pooled_evidence(self.tables.states[groups.start : groups.stop])
            for group, lane in np.argwhere(pooled > self._settings[stepping.THRESHOLD]).tolist():
                group += groups.start
                row = self.tables.rows + int(progress[group]) - 1
                crossings.append(self._restart(group, lane, row))

    def _restart(self, group: int, lane: int, row: int) -> Crossing:
        """Report, and restart, a node whose evidence crossed at `row`."""
        tables = self.tables
        seat, state = tables.seats[group * WIDTH + lane], tables.states[group, :, lane]
        node, is_fixed = int(seat[layout.NODE]), bool(self._settings[stepping.TESTS_PRIOR])
        counted = tables.reference(node) + 1 / tables.graph.sizes[node]
        parts = state[layout.EVIDENCE : layout.ONSET] * evidence.WEIGHTS
        crossing = Crossing(
            row,
            node,
            int(state[layout.ONSET + parts.argmax()]),
            math.log(parts.sum()),
            tables.prior(node).copy() if is_fixed else counted,
            is_fixed,
            row - state[layout.LAST_CROSSING],
        )
        evidence.restart(tables.records, tables.states[group], seat, lane, row)
        return crossing
