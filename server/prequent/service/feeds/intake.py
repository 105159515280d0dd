"""Learn a feed's messages in a model's writer. Rows, positions and counts make one commit.

A row is cleaned by the rows before it alone, so it does not matter which rows came together.
The exception is a date such as 01/02/2024 that may be the event time. Left as text, it would cost
the model its time for good, so later rows give its order, or else the feed stops before it.
A column's name must be spelled as the model spells it.
"""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice
from typing import Any

import numpy as np

from prequent.encoding import encoder
from prequent.encoding.batch import Batch
from prequent.encoding.columns import Bins, Category
from prequent.encoding.encoder import Encoded, Screening
from prequent.encoding.ignored import Ignored
from prequent.encoding.new_fields import has_value
from prequent.errors import InvalidInput, check_range, suggestion
from prequent.model import warmup
from prequent.model.model import Model
from prequent.model.reviews.schedule import next_review
from prequent.model.timing import awaits_time
from prequent.network.graph import MAX_VARIABLES, check_names
from prequent.plugin import Gap, Message
from prequent.plugin.feeds import Item
from prequent.service.feeds import decoding
from prequent.service.feeds.decoding import Piece
from prequent.service.feeds.faults import Faults, RowRefused
from prequent.service.feeds.settings import FeedConfig
from prequent.service.ingest import entries
from prequent.service.ingest.working_state import WorkingState
from prequent.store import feeds
from prequent.store.feeds import Progress, SetAside
from prequent.store.store import Inserts, Target
from prequent.tabular.cleaning import clean_row_by_row
from prequent.tabular.cleaning.habits import Habits, adopt
from prequent.tabular.cleaning.remarks import UnclearDate
from prequent_client.rows import columnar
from prequent_client.v1 import rows_pb2

logger = logging.getLogger(__name__)

_MOST_ROWS = 5_000
_SKIPPING = Screening(skip_bad_rows=True)
_MAX_UNREADABLE = 10


@dataclass(frozen=True)
class Taken:
    progress: Progress
    unreadable: int = 0
    """How many messages in a row, up to the last that was stored, could not be read."""
    held: Sequence[Item] = ()
    """The end of the batch, if that is not stored since nothing in it can be read."""
    reason: str = ""
    """Why the first that is held cannot be read."""


class Intake:
    """A job for the writer. It raises RowRefused if the model refuses a row that is sound."""

    def __init__(self, config: FeedConfig, before: Taken, items: Sequence[Item]) -> None:
        self._config, self._before, self._items = config, before, items
        self._inserts: list[tuple[Target, dict[str, Any]]] = []
        self._unknown = dict(before.progress.unknown_columns)
        self._habits = dict(before.progress.habits)
        self._faults = Faults()
        self._has_looked_ahead = False
        self._reported = 0
        """How many of the faults the model knows of, for its watch on the rows set aside."""

    async def __call__(self, state: WorkingState) -> tuple[Taken, Inserts]:
        before, faults, rows_before = self._before.progress, self._faults, state.model.rows
        now = state.context.clock()
        await state.context.threads.run(self._take, state)
        rows_learned = before.rows_learned + state.model.rows - rows_before
        unreadable = 0 if faults.last_readable else self._before.unreadable
        stored, held = self._items, list[Item]()
        if self._may_set_aside(unreadable + len(faults.in_doubt), rows_learned):
            unreadable += len(faults.in_doubt)
            faults.settle()
        elif faults.in_doubt:
            end = self._items.index(faults.in_doubt[0])
            stored, held = self._items[:end], list(self._items[end:])
        if (unread := faults.settled.count - self._reported) > 0:
            screening = replace(_SKIPPING, unread=[0] * unread)
            told = await state.context.threads.run(state.learn, rows_pb2.Rows(), screening)
            self._inserts += told[1]
        gaps = [(now, item.reason) for item in stored if isinstance(item, Gap)]
        ignored = state.model.spec.ignore
        after = Progress(
            before.messages + sum(isinstance(item, Message) for item in stored),
            rows_learned,
            before.set_aside + faults.settled.count,
            self._unknown,
            feeds.without(self._habits, Ignored(ignored)),
            [*before.gaps, *gaps][-feeds.MOST_GAPS :],
            now if stored else before.updated_at or now,
        )
        latest = faults.settled.latest
        set_aside = [
            SetAside(
                number,
                piece.message.partition,
                piece.message.position.offset,
                piece.number,
                reason[: decoding.LONGEST_EXCERPT],
                # In a message that cannot be read, nobody can tell where an ignored value stands.
                "" if ignored else piece.text[: decoding.LONGEST_EXCERPT],
                now,
            )
            for number, (piece, reason) in enumerate(latest, after.set_aside - len(latest) + 1)
        ]
        positions = {item.partition: item.position for item in stored}
        inserts = feeds.inserts(state.model_id, self._config.name, after, positions, set_aside)
        return Taken(after, unreadable, held, faults.first_reason), [*self._inserts, *inserts]

    def _may_set_aside(self, unreadable: int, rows_learned: int) -> bool:
        """Whether so many messages in a row may go, though no readable one has followed."""
        if (most := self._config.max_unreadable) is None:
            most = _MAX_UNREADABLE if rows_learned else 0
        return unreadable <= most and not self._faults.has_internal_error

    def _take(self, state: WorkingState) -> None:
        for _, group in groupby(self._pieces(), lambda piece: piece.message.header):
            waiting, step = list[Piece](), _MOST_ROWS
            while waiting := [*waiting, *islice(group, _MOST_ROWS - len(waiting))]:
                some = waiting[: min(step, _rows_until_change(state.model))]
                try:
                    self._learn(state, some)
                    step = min(2 * step, _MOST_ROWS)
                except InvalidInput as error:
                    # Nothing was learned. Ever fewer are tried, until the one at fault is alone.
                    if len(some) > 1:
                        step = len(some) // 2
                        continue
                    self._faults.unreadable(some[0], str(error))
                del waiting[: len(some)]

    def _pieces(self) -> Iterator[Piece]:
        encoding = self._config.layout.encoding
        for item in self._items:
            if not isinstance(item, Message):
                continue
            if item.fault:
                yield decoding.refused(item, item.fault)
            else:
                yield from decoding.pieces_of(item, encoding)

    def _learn(self, state: WorkingState, some: Sequence[Piece]) -> None:
        sound = [piece for piece in some if not piece.fault]
        unreadable, bad_values = self._learn_sound(state, some) if sound else ({}, {})
        at = 0
        for piece in some:
            if piece.fault:
                self._faults.unreadable(piece, piece.fault)
                continue
            if at in unreadable:
                self._faults.unreadable(piece, unreadable[at])
            elif at in bad_values:
                self._faults.bad_value(piece, bad_values[at])
            else:
                self._faults.learned(piece)
            at += 1

    def _learn_sound(
        self, state: WorkingState, some: Sequence[Piece]
    ) -> tuple[dict[int, str], dict[int, str]]:
        """By index among the sound, the faults of those that are no rows or have bad values."""
        model, places = state.model, [at for at, piece in enumerate(some) if not piece.fault]
        pieces = [some[at] for at in places]
        batch, layout = decoding.read(pieces, self._config.layout)
        faults = {problem.line: problem.reason for problem in batch.malformed}
        columns = self._known_part(model, len(batch.lines), batch.columns)
        ignored = Ignored(model.spec.ignore)
        is_usable = np.zeros(len(batch.lines), np.bool_)
        known = columns.keys() if model.warmup else model.design.known_columns
        for name, column in columns.items():
            if name in known or name in ignored:
                is_usable |= column.is_valid().to_numpy(zero_copy_only=False)
        lines = np.array(batch.lines, np.intp)
        faults |= dict.fromkeys(lines[~is_usable].tolist(), "it has no value for any column")
        if not is_usable.any():
            return faults, {}
        kept = lines[is_usable].tolist()
        columns = {name: column.filter(is_usable) for name, column in columns.items()}
        numeric = {coder.name for coder in model.design.coders if isinstance(coder, Bins)}
        numeric.update(name for name, kind in model.spec.columns.items() if kind == "number")
        states: dict[str, Collection[str]] = {
            name: () for name, kind in model.spec.columns.items() if kind == "category"
        }
        states |= {
            c.name: _settled_states(c) for c in model.design.coders if isinstance(c, Category)
        }
        batch, habits = replace(batch, columns=columns, lines=kept), dict(self._habits)
        note = partial(logger.warning, "%s: %s", self._config)
        try:
            times = _possible_times(model, columns)
            columns = clean_row_by_row(batch, layout, states, numeric, habits, note, times)
        except UnclearDate as doubt:
            if self._has_looked_ahead:
                raise RowRefused(pieces[doubt.line].message, str(doubt)) from None
            self._has_looked_ahead = True
            adopt(self._habits, doubt.column, self._habits_ahead(model))
            return self._learn_sound(state, some)
        screen = _screen_of(model)
        columnar.fill(rows := rows_pb2.Rows(), columns)
        learned = [places[line] for line in kept]
        skipped = np.setdiff1d(np.arange(learned[-1]), learned)
        unread = [0] * (self._faults.count - self._reported)
        unread += np.searchsorted(learned, skipped).tolist()
        try:
            outcome, inserts = state.learn(rows, replace(_SKIPPING, unread=unread))
        except InvalidInput as error:
            if len(pieces) > 1:
                raise
            _check_alone(model, rows)
            why = f"the model refuses a sound row: {error}"
            raise RowRefused(pieces[0].message, why) from None
        self._inserts += inserts
        names = model.kept_columns  # or keys made from ids would fill the habits
        self._habits = {
            name: habit for name, habit in habits.items() if name in names or model.spec.variables
        }
        self._reported += len(unread) + outcome.set_aside
        reasons = dict(outcome.reasons)
        if outcome.set_aside > len(reasons):
            reasons = _all_reasons(screen, Batch(len(kept), columns))
        return faults, {kept[row]: reason for row, reason in reasons.items()}

    def _habits_ahead(self, model: Model) -> Habits:
        """What the columns would have shown by the last of the messages."""
        habits: Habits = {}
        sound = (piece for piece in self._pieces() if not piece.fault)
        for _, group in groupby(sound, lambda piece: piece.message.header):
            while some := list(islice(group, _MOST_ROWS)):
                with suppress(InvalidInput):  # it is raised again when those rows are learned
                    batch, layout = decoding.read(some, self._config.layout)
                    kept = {
                        n: c
                        for n, c in batch.columns.items()
                        if n not in Ignored(model.spec.ignore)
                    }
                    if kept and batch.lines:
                        batch = replace(batch, columns=kept)
                        clean_row_by_row(batch, layout, {}, (), habits, lambda _: None)
        return habits

    def _known_part(self, model: Model, size: int, columns: dict[str, Any]) -> dict[str, Any]:
        ignored, known = Ignored(model.spec.ignore), sorted(model.design.known_columns)
        unwanted = model.unwanted_columns(
            Batch(size, {n: c for n, c in columns.items() if n not in ignored})
        )
        for name in (name for name in columns if name in unwanted):
            if len(self._unknown) >= feeds.MOST_UNKNOWN or _short(name) in self._unknown:
                continue
            if model.spec.variables:
                reason = f"the model has no such column{suggestion(name, known)}"
                self._unknown[_short(name)] = reason
            elif has_value(name, columns[name]).any():
                self._unknown[_short(name)] = (
                    "the model has no room for more such fields, or cannot use its name"
                )
        # A model that infers its columns drops them itself, going only by the rows that it accepts.
        dropped = unwanted if model.spec.variables else ()
        return {name: column for name, column in columns.items() if name not in dropped}


def _possible_times(model: Model, columns: Collection[str]) -> Collection[str]:
    if time := model.design.time or model.spec.time_column:
        return (time,)
    is_open = model.warmup or awaits_time(model.spec, model.design)
    ignored = Ignored(model.spec.ignore)
    return {name for name in columns if name not in ignored} if is_open else ()


def _screen_of(model: Model) -> Callable[[Batch, Screening], Encoded]:
    if model.warmup:
        return partial(warmup.screen, model.spec)
    strict = None if model.spec.variables else model.spec.columns
    return partial(encoder.encode, model.design, strict=strict)


def _check_alone(model: Model, row: rows_pb2.Rows) -> None:
    """Raises InvalidInput if the row would be refused whatever rows had come before it."""
    batch = entries.to_batch_for(model, row, _SKIPPING)
    _screen_of(model)(batch, _SKIPPING)
    names = sorted(set(batch.columns).difference(model.spec.ignore))
    check_names(names, "the columns")
    check_range("the number of its columns", len(names), 0, MAX_VARIABLES)


def _settled_states(coder: Category) -> Collection[str]:
    """Without those that came since the last fit, which depend on where a batch began."""
    return (*coder.values[: coder.fitted], coder.states[-1]) if coder.is_open else coder.states


def _short(name: str) -> str:
    return name[:200]


def _rows_until_change(model: Model) -> int:
    """Which columns and values a model takes can change only after so many more rows."""
    if model.warmup:
        return model.spec.options.warmup - model.rows
    return next_review(model.rows) - model.rows if model.window else _MOST_ROWS


def _all_reasons(screen: Callable[[Batch, Screening], Encoded], batch: Batch) -> dict[int, str]:
    """A model explains only its first few refusals. Here all get a reason that may be kept."""
    accepted: Collection[int] = screen(batch, _SKIPPING).positions
    bad = np.setdiff1d(np.arange(batch.size), np.array(accepted, np.intp))
    reasons, last = dict.fromkeys(bad.tolist(), ""), bad[-feeds.MOST_SET_ASIDE :]
    for start in range(0, len(last), encoder.MAX_REASONS):
        rows = last[start : start + encoder.MAX_REASONS]
        reasons |= {int(rows[at]): why for at, why in screen(batch.take(rows), _SKIPPING).reasons}
    return reasons
