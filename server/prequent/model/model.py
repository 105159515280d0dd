"""One model in memory: warming up at first if it must, and then learning."""

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from prequent.alerts.alert import Alert
from prequent.alerts.reconciling import reconcile, take_over
from prequent.alerts.ruling import Ruling, rule
from prequent.alerts.tracker import Tracker
from prequent.encoding import encoder
from prequent.encoding.batch import Batch
from prequent.encoding.design import Design
from prequent.encoding.encoder import Encoded, Screening
from prequent.encoding.ignored import Ignored
from prequent.encoding.lags import Context, hash_keys
from prequent.encoding.nested import without_ignored
from prequent.encoding.window import Window
from prequent.errors import InvalidInput, WarmingUp
from prequent.mechanisms.base import NEVER
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.model import timing, versions, warmup
from prequent.model.answers import Answers
from prequent.model.ensemble import members
from prequent.model.ensemble.ensemble import Ensemble
from prequent.model.events import Amendment, Counts, Event, Outcome, Rollback, Tick
from prequent.model.fields import Fields, check_ignore
from prequent.model.graphs import FindEdges, check_design
from prequent.model.learner import Learner, Scored
from prequent.model.lineage import Lineage
from prequent.model.reviews import schedule
from prequent.model.reviews.challenger import Challenger, Trial
from prequent.model.reviews.review import review
from prequent.model.reviews.searches import Searches
from prequent.model.scout import Scout
from prequent.model.set_aside import SetAside
from prequent.model.spec import Spec, declared_design
from prequent.model.target.checks import check_target
from prequent.model.target.features import Features
from prequent.model.target.predictor import Predictor
from prequent.model.warmup import Width
from prequent.monitors.fields.cells import Excuses, excuses_of
from prequent.network.compiled import Codes, Floats, Integers
from prequent.network.graph import Edge
from prequent.network.priors import Network
from prequent.state.component import Component
from prequent.state.fields import MOST_COUNT, Count, Field, Growing, Value, require


class Model(Component):
    """A method that raises InvalidInput has changed nothing."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.window: Window | None = Window(spec.options.warmup, most_bytes=math.inf)
        """The warm-up's rows, and after it those that a refit would read, if one can come."""
        self.context = Context(declared_design(spec))
        self.backward_rows = 0
        """How many rows were earlier in time than the row before them."""
        self.untimed = timing.Untimed()
        self.undone: tuple[tuple[int, int], ...] = ()
        """The first row and the end of each span of rows that a rollback unlearned."""
        self.lineage = Lineage()
        self.predictor: Predictor | None = None
        self.ensemble: Ensemble | None = None
        self.challenger: Challenger | None = None
        self.searches = Searches()
        self.rows_read = 0
        """In a copy for reading, the rows that it has read past the model's last."""
        self._scout: Scout | None = Scout(spec)
        self._learner: Learner | None = None
        self._answers: Answers | None = None
        self._width, self._fields = Width(), Fields()
        self._coming: dict[int, list[Design | Trial]] = {}

    @classmethod
    def create(cls, spec: Spec, given: Network | None = None) -> "Model":
        """A new model. `given` is the network file that the spec's variables came from."""
        if spec.options.prior == "network" and not given:
            raise InvalidInput("the `network` prior needs a network file to take its tables from")
        check_ignore(spec)
        if spec.ensemble:
            members.check(spec)
        model = cls(spec)
        if design := warmup.settled_design(spec):
            learner = Learner(design, Tables(design.graph, spec.options, given))
            rows = schedule.window_rows(spec, design)
            model.begin(learner, Context(design), Window(rows) if rows else None)
            model.predictor = Predictor.create(spec.options, design.within_row)
            model.ensemble = Ensemble.create(spec, design, given)
        else:
            warmup.check_request(spec)
        return model

    @classmethod
    def blank(cls, spec: Spec, design: Design, rows: int) -> "Model":
        """One that has seen `rows` rows and knows nothing of them, for stored state to fill."""
        model, window_rows = cls(spec), schedule.window_rows(spec, design)
        learner = Learner(design, Tables(design.graph, spec.options, rows=rows))
        model.begin(learner, Context(design), Window(window_rows) if window_rows else None)
        if target := spec.options.target:
            check_target(design.within_row, spec.options)
            features = Features.choose(design, target, Batch(0, {}))
            model.predictor = Predictor(spec.options, features)
        model.ensemble = Ensemble.create(spec, design, rows=rows)
        return model

    def fields(self) -> dict[str, Field]:
        """A warm-up's rows are left to the log."""
        fields: dict[str, Field] = {"lineage": Value(self, "lineage", Lineage)}
        if self._learner:
            fields |= {
                "backward_rows": Value(self, "backward_rows", Count),
                "untimed": Value(self, "untimed", timing.Untimed),
                "undone": Value(self, "undone", tuple[tuple[Count, Count], ...]),
                "challenger": Value(self, "challenger", Challenger | None),
                "window": Growing(self, "_window_bytes", ("bytes",), high=255),
            }
        return fields

    @property
    def _window_bytes(self) -> NDArray[np.uint8]:
        return self.window.packed() if self.window else np.zeros(0, np.uint8)

    @_window_bytes.setter
    def _window_bytes(self, stored: NDArray[np.uint8]) -> None:
        rows = schedule.window_rows(self.spec, self.design)
        self.window = Window.unpacked(rows, stored) if rows and stored.size else None

    def parts(self) -> Mapping[str, Component]:
        if not self._learner:
            return {}
        parts = {"learner": self._learner, "context": self.context, "fields": self._fields}
        parts["searches"] = self.searches
        extras = {"predictor": self.predictor, "ensemble": self.ensemble}
        return parts | {name: part for name, part in extras.items() if part}

    def validate(self, rows: int) -> None:
        if challenger := self.challenger:
            require(
                max(challenger.rows, challenger.proposed_at, challenger.scored_to) <= rows
                and all(child in self.design.columns for _, child in challenger.edges),
                "its challenger is impossible",
            )
        if order := self.searches.agenda.order:
            is_whole = len(order.sizes) == len(self.design.coders) and all(order.sizes)
            require(is_whole and order.row <= rows, "its search is impossible")
        for window in filter(None, (self.window, self.searches.window) if self._learner else ()):
            weights = window.batch.row_weights
            require(
                window.rows <= rows and ((weights >= 0) & (weights <= MOST_COUNT)).all(),
                "the rows that it keeps for a refit are damaged",
            )
            encoder.to_codes(self.design, window.batch)

    def begin(self, learner: Learner, context: Context, window: Window | None) -> None:
        self._learner, self.context, self.window, self._scout = learner, context, window, None
        learner.tracker.watches_fields = not self.spec.variables

    @property
    def tracker(self) -> Tracker:
        return self._scout.tracker if self._scout else self.learner.tracker

    @property
    def warmup(self) -> Window | None:
        return None if self._learner else self.window

    @property
    def design(self) -> Design:
        return self._learner.design if self._learner else declared_design(self.spec)

    @property
    def rows(self) -> int:
        return self.warmup.rows if self.warmup else self.learner.tables.rows

    @property
    def learner(self) -> Learner:
        if self._learner is None:
            raise WarmingUp(
                f"warming up, {self.rows:,} of {self.spec.options.warmup:,} rows; send more, "
                "or end the warm-up now with `finish_warmup()` or `prequent finish-warmup`"
            )
        return self._learner

    @property
    def answers(self) -> Answers:
        """Only a reader's copy has them, since they would not follow later rows."""
        _ = self.learner  # refuses during the warm-up
        assert self._answers
        return self._answers

    @property
    def may_be_shard(self) -> bool:
        """No other model can be merged, so none pays for keeping its lineage."""
        return self.spec.options.forgetting == "never"

    @property
    def awaits_time(self) -> bool:
        return not self.warmup and timing.awaits_time(self.spec, self.design)

    @property
    def kept_columns(self) -> frozenset[str]:
        """Those that it knows, or has room for and has yet to infer."""
        return self.design.known_columns.union(
            self._width.names, self._fields.watch.arrivals.by_name
        )

    def unwanted_columns(self, batch: Batch) -> frozenset[str]:
        """Those that it would refuse, or drop for lack of room, if the batch came next."""
        spec, known = self.spec, self.design.known_columns
        if spec.variables:
            return frozenset(batch.columns.keys() - known - spec.columns.keys())
        return (
            frozenset() if self.warmup else self._fields.watch.arrivals.unwanted(self.design, batch)
        )

    def may_refit_within(self, rows: int) -> bool:
        return self.window is not None and self.rows + rows >= schedule.next_review(self.rows)

    def copy(self) -> "Model":
        """One for readers, which later rows leave alone."""
        clone = super().copy()
        clone._coming = {}
        if clone._learner:
            clone._answers = Answers(clone.spec, clone._learner, clone.context)
        return clone

    def observe(
        self,
        batch: Batch,
        screening: Screening,
        find_edges: FindEdges,
        pool: Executor | None = None,
    ) -> Outcome:
        if self.warmup:
            return self._observe_in_warmup(self.warmup, batch, screening, find_edges, pool)
        admitted = self._fields.admit(self.spec, self.design, batch, screening)
        return self._observe(*admitted, screening.unread, find_edges, pool)

    def _observe(
        self,
        encoded: Encoded,
        logged: Batch,
        unread: Sequence[int],
        find_edges: FindEdges,
        pool: Executor | None,
    ) -> Outcome:
        first_row = self.rows
        if set_aside := SetAside.of(encoded, unread, first_row):
            self._fields.expect(set_aside)
        scored, target, changes = self._learn(
            encoded, partial(self._review, find_edges, pool), pool
        )
        events: list[Event] = [*changes, *filter(None, [set_aside]), logged]
        accepted = [encoded.acceptance()] if encoded.set_aside else ()
        return Outcome(
            first_row, scored, encoded.set_aside, encoded.reasons, events, target, accepted
        )

    def tick(self, time: float) -> Outcome:
        """Let event time pass with no rows. It does nothing during the warm-up."""
        if self.warmup:
            return Outcome(self.rows, Scored.joined([]))
        return Outcome(self.rows, self.learner.tick(time), events=[Tick(time)])

    def encode(self, batch: Batch, screening: Screening) -> Encoded:
        """The codes of every node, for a reading of rows that would come next."""
        design = self.learner.design
        batch = self._fields.readable(self.spec, design, batch)
        awaited = timing.awaited_columns(design, batch) if self.awaits_time else ()
        encoder.check_columns(
            batch, design.known_columns.union(awaited) if awaited else design.known_columns
        )
        encoded = encoder.encode(design, batch, screening)
        codes = encoder.settle(design, encoded.batch, encoded.codes)
        if len(design.graph.names) == len(codes):
            return replace(encoded, codes=codes)
        first_row = self.rows + self.rows_read
        followed = self.context.lookahead().follow(design, encoded.batch, codes, first_row)
        return replace(encoded, codes=followed.codes, slots=followed.slots)

    def finish_warmup(self, find_edges: FindEdges) -> tuple[Sequence[Event], Sequence[Alert]]:
        if self.warmup is None:
            return [], []
        design = warmup.first_design(self.spec, self.warmup.batch, find_edges)
        return [design], self._adopt(design)

    def replay(self, event: Event) -> None:
        if isinstance(event, Design) and self.warmup:
            self._adopt(event)
        elif isinstance(event, Design | Trial):
            self._coming.setdefault(event.starts_at, []).append(event)
        elif isinstance(event, Rollback):
            self._go_back_to(event.earlier)
        elif isinstance(event, Amendment):
            self._become(event.later)
        elif isinstance(event, Ruling):
            clock = self._learner.clock if self._learner else None
            rule(self.tracker, clock, event, self.rows - 1)
        elif isinstance(event, Tick):
            self.tick(event.time)
        elif isinstance(event, Counts):
            self.learner.tables.replace_counts(event.cells)
            self.lineage = self.lineage.flawed("fit", self.rows)
        elif isinstance(event, SetAside):
            self._fields.expect(event)
            self._fields.count_set_aside(self.learner, self.rows + 1)
        elif self.warmup:
            width, batch = self._width.after(self.spec, event, self.rows)
            self._hold(self.warmup.extended(batch) if batch.size else self.warmup, width, batch)
        else:
            encoded, _ = self._fields.admit(self.spec, self.design, event, Screening())
            self._learn(encoded, lambda: self._take(self._coming.pop(self.rows, [])), None)

    def is_kept(self, rows: Integers) -> NDArray[np.bool_]:
        """False for the rows, by number, that a rollback unlearned."""
        is_kept = np.ones(len(rows), np.bool_)
        for first, end in self.undone:
            is_kept &= (rows < first) | (rows >= end)
        return is_kept

    def regraph(self, edges: Sequence[Edge], reason: str, is_learned: bool, rows: Batch) -> None:
        """Take a graph that the user asked for. The families that differ learn from `rows`."""
        design = self.learner.design.regraphed(edges)
        check_design(design, self.spec.options)
        design = replace(design, version=design.version + 1, starts_at=self.rows, reason=reason)
        self._adopt(replace(design, is_learned=is_learned, is_pinned=True), rows)

    def redesign(self, design: Design, rows: Batch) -> None:
        """Take columns that the user asked for. The families that differ learn from `rows`."""
        self._adopt(design, rows)

    def _become(self, later: "Model") -> None:
        held, earlier = self.warmup, self.tracker
        vars(self).update(vars(later), _answers=None)
        if held and held.rows:
            self.replay(without_ignored(held.batch, Ignored(self.spec.ignore)))
            told = [spell.alert for spell in earlier.spells if not spell.is_held]
            reconcile(self.tracker, told, earlier.last_id, self.rows)
            self.tracker.bars = earlier.bars

    def _go_back_to(self, earlier: "Model") -> None:
        first_retained = self.rows - self.spec.options.retain_rows
        spans = (*earlier.undone, (earlier.rows, self.rows))
        self.undone = tuple(span for span in spans if span[1] > max(span[0], first_retained))
        self.challenger, self.lineage = None, earlier.lineage
        self.searches.cancel()
        window = self.window.batch if self.window else Batch(0, {})
        if self.predictor and earlier.predictor:
            self.predictor = self.predictor.restored(earlier.predictor)
        if self.ensemble and earlier.ensemble:
            self.ensemble.go_back_to(earlier.ensemble, window)
        learner, context = versions.restore(earlier.learner, self.learner, self.context, window)
        if earlier.rows == self.rows:
            context = earlier.context  # a rebuilt copy has followed the same rows
        self.begin(learner, context, earlier.window)

    def _hold(self, held: Window, width: Width, latest: Batch) -> Sequence[Alert]:
        assert self._scout
        self.window, self._width = held, width
        return self._scout.follow(held, latest)

    def _observe_in_warmup(
        self,
        held: Window,
        batch: Batch,
        screening: Screening,
        find_edges: FindEdges,
        pool: Executor | None,
    ) -> Outcome:
        first_row = held.rows
        head, taken = warmup.take(self.spec, held, batch, screening)
        unscored = Scored(np.full(head.batch.size, np.nan), np.zeros(head.batch.size, np.uint8))
        if self.spec.ensemble:
            unscored = replace(unscored, combined=unscored.log_score)
        width, kept = self._width.after(self.spec, head.batch, first_row)
        held, head = held.extended(kept) if kept.size else held, replace(head, batch=kept)
        if taken is None:
            unscored = replace(unscored, alerts=self._hold(held, width, head.batch))
            target = np.empty(0) if self.spec.options.target else None
            accepted = [head.acceptance()]
            return Outcome(
                first_row, unscored, head.set_aside, head.reasons, [head.batch], target, accepted
            )

        design = warmup.first_design(self.spec, held.batch, find_edges)
        later = replace(screening, first_index=screening.first_index + taken)
        tail, logged = self._fields.admit(self.spec, design, batch.slice(taken, batch.size), later)
        alerts = [*self._hold(held, width, head.batch), *self._adopt(design)]
        unread = [at - taken for at in screening.unread if at >= taken]
        rest = self._observe(tail, logged, unread, find_edges, pool)
        return Outcome(
            first_row,
            Scored.joined([replace(unscored, alerts=alerts), rest.scored]),
            head.set_aside + tail.set_aside,
            [*head.reasons, *tail.reasons][: encoder.MAX_REASONS],
            [head.batch, design, *rest.events],
            rest.target_log_score,
            [head.acceptance(), tail.acceptance()],
        )

    def _review(self, find_edges: FindEdges, pool: Executor | None) -> list[Design | Trial]:
        assert self.window
        state = (self.learner, self.window, self.challenger, self.searches)
        changes = self._take(review(self.spec, *state, find_edges, self._fields.watch))
        self.searches.start(self.design, find_edges, pool)
        return changes

    def _take(self, changes: list[Design | Trial]) -> list[Design | Trial]:
        for change in changes:
            if isinstance(change, Design):
                self._adopt(change)
            elif self.window:
                self.challenger = change.challenger
                self.searches.follow(change.agenda, self.window)
        return changes

    def _adopt(self, design: Design, batch: Batch | None = None) -> Sequence[Alert]:
        """Go on under another design, with tables built from the window wherever it differs.

        If that ends the warm-up, it gives the alerts on the warm-up's rows that are still news.
        """
        if batch is None:
            assert self.window
            batch = self.window.batch
        earlier, excuses = self._learner, None
        self.searches.cancel()
        has_new_columns = not earlier or design.columns.keys() - earlier.design.columns.keys()
        if has_new_columns and design.number_nodes and batch.size and not self.spec.variables:
            excuses = excuses_of(design, batch)
        learner, context, backward_rows, alerts = versions.rebuild(
            design, self.spec.options, batch, self.rows, earlier, excuses=excuses
        )
        rows = schedule.window_rows(self.spec, design)
        window = Window(rows).extended(_watched(design, batch)) if rows else None
        if not earlier:
            self.backward_rows, self.ensemble = backward_rows, Ensemble.create(self.spec, design)
            alerts = take_over(learner.tracker, self.tracker, alerts, self.rows - 1)
            if (times := design.times(batch)) is not None:
                self.untimed = self.untimed.after(design, batch, times[0])
        if not earlier or (self.predictor and design.coders != earlier.design.coders):
            keys, before = hash_keys(design, batch), self.predictor
            self.predictor = Predictor.create(self.spec.options, design.within_row, batch, keys)
            if self.predictor and before:
                self.predictor.record = before.record
        if self.ensemble:
            self.ensemble.adopt(design, batch, self.rows)
        if self.may_be_shard and not self.lineage.flaw:
            self.lineage = self._lineage_under(design, batch)
        if not self.spec.variables:
            self._fields.watch.learn(design, self.design, batch, self.rows)
        self.begin(learner, context, window)
        return alerts

    def _lineage_under(self, design: Design, batch: Batch) -> Lineage:
        """Once the tables that `design` changes have been built from `batch`."""
        kept = versions.shared_families(design, self.design) if self._learner else set()
        if not (rebuilt := design.columns.keys() - kept):
            return self.lineage
        if batch.size < self.rows - sum(end - first for first, end in self.undone):
            return self.lineage.flawed("rebuilt", self.rows, min(rebuilt))
        codes = encoder.settled_codes(design, batch)
        return self.lineage.after(design.graph.names, codes, self.rows - batch.size)

    def _learn(
        self,
        encoded: Encoded,
        make_changes: Callable[[], list[Design | Trial]],
        pool: Executor | None,
    ) -> tuple[Scored, Floats | None, list[Design | Trial]]:
        batch, first_design, fields = encoded.batch, self.design, self._fields
        last = self.rows + batch.size
        parts: list[Scored] = []
        changes: list[Design | Trial] = []
        start, target = 0, np.empty(batch.size) if self.predictor else None
        while start < batch.size:
            due = schedule.next_review(self.rows) if self.window else NEVER
            # The release that wrote a log may have had another schedule.
            due = min([due, *(row for row in self._coming if row > self.rows)])
            end, alerts = fields.count_set_aside(self.learner, min(due, last))
            part, codes = batch.slice(start, stop := start + end - self.rows), encoded.codes
            if self.design is not first_design:
                codes = encoder.to_codes(self.design, part)
            elif part is not batch:
                codes = codes[:, start:stop].copy()
            excuses, sure = None, self.tracker.sure
            if not self.spec.variables:
                rows, excuses = fields.watch.take(self.design, part, codes, self.rows, sure)
                if rows < part.size:
                    part, codes, stop = part.slice(0, rows), codes[:, :rows].copy(), start + rows
            parts += [*_told(alerts), *self._learn_part(part, codes, excuses, pool)]
            parts += _told(fields.conclude(self.learner))
            if self.predictor and target is not None:
                target[start:stop] = self.predictor.learn(part, hash_keys(self.design, part))
            start = stop
            if self.window:
                self.window = self.window.extended(_watched(self.design, part))
                changes += make_changes() if self.rows == due else ()
        parts += _told(fields.count_set_aside(self.learner, last + 1)[1])
        return Scored.joined(parts), target, changes

    def _learn_part(
        self, batch: Batch, codes: Codes, excuses: Excuses | None, pool: Executor | None
    ) -> list[Scored]:
        new_states = encoder.place_new_values(self.design, batch, codes)
        if self.may_be_shard:
            self.lineage = self.lineage.after(self.design.graph.names, codes, self.rows)
        encoder.mark_set_cells(self.design, batch, codes)
        block, backward_rows = versions.to_block(self.design, self.context, batch, codes, self.rows)
        self.backward_rows += backward_rows
        self.untimed = self.untimed.after(self.design, batch, block.times)
        parts, start = [], 0
        for new_state in [*new_states, None]:
            span = slice(start, start := new_state.row + 1 if new_state else batch.size)
            excused = None if excuses is None else excuses[:, span]
            parts.append(self.learner.learn(block[span], pool, excuses=excused))
            if new_state:
                self.learner.widen(self.design.with_state(new_state.node, new_state.name))
        if self.ensemble:
            combined = self.ensemble.learn(batch, codes, new_states, pool)
            return [replace(Scored.joined(parts), combined=combined)]
        return parts


def _told(alerts: Sequence[Alert]) -> list[Scored]:
    return [replace(Scored.joined([]), alerts=alerts)] if alerts else []


def _watched(design: Design, batch: Batch) -> Batch:
    return batch.without(design.unwatched_columns)
