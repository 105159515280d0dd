"""Learn a feed's messages in a model's writer. Rows, positions and counts make one commit."""

import asyncio
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, islice, takewhile
from typing import Any

import numpy as np

from prequent.encoding import encoder
from prequent.encoding.batch import Batch
from prequent.encoding.columns import Bins, Category
from prequent.encoding.encoder import Encoded, Screening
from prequent.errors import InvalidInput, suggestion
from prequent.model import warmup
from prequent.model.model import Model
from prequent.model.reviews.schedule import next_review
from prequent.plugin import Gap, Message
from prequent.service.feeds import decoding
from prequent.service.feeds.cleaning import cleaned
from prequent.service.feeds.decoding import Piece
from prequent.service.feeds.settings import Inlet
from prequent.service.ingest.working_state import WorkingState
from prequent.store import feeds
from prequent.store.feeds import Progress, SetAside
from prequent.store.store import Inserts, Target
from prequent_client.rows import columnar
from prequent_client.v1 import rows_pb2

_MOST_ROWS = 5_000
_SKIPPING = Screening(skip_bad_rows=True)


class Intake:
    """A job for the writer. With a `fault`, it sets the messages aside unread."""

    def __init__(
        self, inlet: Inlet, before: Progress, items: Sequence[Message | Gap], fault: str = ""
    ) -> None:
        self._inlet, self._before, self._items, self._fault = inlet, before, items, fault
        self._inserts: list[tuple[Target, dict[str, Any]]] = []
        self._unknown, self._habits = dict(before.unknown_columns), dict(before.habits)
        self._set_aside = before.set_aside
        self._latest: deque[tuple[int, Piece, str]] = deque(maxlen=feeds.MOST_SET_ASIDE)

    async def __call__(self, state: WorkingState) -> tuple[Progress, Inserts]:
        before, rows_before, now = self._before, state.model.rows, state.context.clock()
        messages = [item for item in self._items if isinstance(item, Message)]
        await asyncio.to_thread(self._take, state, messages)
        gaps = [(now, item.reason) for item in self._items if isinstance(item, Gap)]
        after = Progress(
            before.messages + len(messages),
            before.rows_learned + state.model.rows - rows_before,
            self._set_aside,
            self._unknown,
            self._habits,
            [*before.gaps, *gaps][-feeds.MOST_GAPS :],
            now,
        )
        aside = [
            SetAside(
                number,
                piece.message.partition,
                piece.message.position.offset,
                piece.number,
                reason[: decoding.LONGEST_EXCERPT],
                piece.text[: decoding.LONGEST_EXCERPT],
                now,
            )
            for number, piece, reason in self._latest
        ]
        positions = {item.partition: item.position for item in self._items}
        own = feeds.inserts(state.model_id, self._inlet.name, after, positions, aside)
        return after, [*self._inserts, *own]

    def _take(self, state: WorkingState, messages: Sequence[Message]) -> None:
        for _, group in groupby(self._pieces(messages), lambda piece: piece.message.header):
            waiting, step = list[Piece](), _MOST_ROWS
            while waiting := [*waiting, *islice(group, _MOST_ROWS - len(waiting))]:
                some = waiting[: min(step, _rows_until_change(state.model))]
                try:
                    faults, step = self._learn(state, some), min(2 * step, _MOST_ROWS)
                except InvalidInput as error:
                    # Nothing was learned. Ever fewer are tried, until the one at fault is alone.
                    if len(some) > 1:
                        step = len(some) // 2
                        continue
                    faults = [(some[0], str(error))]
                del waiting[: len(some)]
                for piece, reason in faults:
                    self._set_aside += 1
                    self._latest.append((self._set_aside, piece, reason))

    def _pieces(self, messages: Sequence[Message]) -> Iterator[Piece]:
        codec = self._inlet.layout.codec
        for message in messages:
            if fault := self._fault or message.fault:
                yield decoding.refused(message, fault)
            else:
                yield from decoding.pieces_of(message, codec)

    def _learn(self, state: WorkingState, some: Sequence[Piece]) -> list[tuple[Piece, str]]:
        """Gives those that are set aside, in order."""
        faults = {at: piece.fault for at, piece in enumerate(some) if piece.fault}
        if sound := [at for at, piece in enumerate(some) if not piece.fault]:
            found = self._learn_sound(state, [some[at] for at in sound])
            faults |= {sound[at]: reason for at, reason in found.items()}
        return [(some[at], faults[at]) for at in sorted(faults)]

    def _learn_sound(self, state: WorkingState, pieces: Sequence[Piece]) -> dict[int, str]:
        model = state.model
        batch, layout = decoding.read(pieces, self._inlet.layout)
        faults = {problem.line: problem.reason for problem in batch.malformed}
        columns = self._known_part(model, batch.columns)
        is_usable = np.zeros(len(batch.lines), np.bool_)
        for column in columns.values():
            is_usable |= column.is_valid().to_numpy(zero_copy_only=False)
        lines = np.array(batch.lines, np.intp)
        faults |= dict.fromkeys(lines[~is_usable].tolist(), "it has no value for any column")
        if not is_usable.any():
            return faults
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
        columns = cleaned(batch, layout, states, numeric, habits)
        screen = (
            partial(warmup.screen, model.spec)
            if model.warmup
            else partial(encoder.encode, model.design)
        )
        columnar.fill(rows := rows_pb2.Rows(), columns)
        outcome, inserts = state.learn(rows, _SKIPPING)
        self._inserts += inserts
        self._habits = habits
        reasons = dict(outcome.reasons)
        if outcome.set_aside > len(reasons):
            reasons = _all_reasons(screen, Batch(len(kept), columns))
        return faults | {kept[row]: reason for row, reason in reasons.items()}

    def _known_part(self, model: Model, columns: dict[str, Any]) -> dict[str, Any]:
        spec = model.spec
        if model.warmup and not spec.variables:
            return columns
        known = model.design.known_columns.union(spec.columns if model.warmup else ())
        unknown = (n for n in columns if n not in known and _short(n) not in self._unknown)
        for name in takewhile(lambda _: len(self._unknown) < feeds.MOST_UNKNOWN, unknown):
            reason = f"the model has no such column{suggestion(name, sorted(known))}"
            self._unknown[_short(name)] = reason
        return {name: column for name, column in columns.items() if name in known}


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
