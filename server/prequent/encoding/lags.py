"""Parent-only columns: the values in the previous row of the same key, the hour and the weekday."""

import copy
import hashlib
from typing import NamedTuple

import numpy as np

from prequent.encoding.batch import Batch, distinct
from prequent.encoding.columns import spelling_in
from prequent.encoding.design import Design
from prequent.encoding.long_text import shorten
from prequent.encoding.times import DAY
from prequent.network.cells import BLANK, SET, STATE_BITS
from prequent.network.compiled import Codes, Flags, Floats, Integers, kernel
from prequent.state.component import Component
from prequent.state.fields import LARGEST, Array, Field, Seen, require

NO_SLOTS: Integers = np.zeros(0, np.int64)

_WAYS = 4
_MOST_KEYS = 1 << 17
_MOST_HELD_CELLS = 1 << 21
_HASH, _USED_AT = range(2)
_JITTER = 60.0
"""Rows that are up to so many seconds out of order do not count as running backwards."""
_THURSDAY = 3  # the weekday of 1 January 1970


def hash_keys(design: Design, batch: Batch) -> Integers | None:
    if design.key is None:
        return None
    labels, positions = distinct(design.key, batch.column(design.key))
    spelling = spelling_in(design.key)
    keys = (spelling(shorten(text or "")).encode() for text in labels)
    digests = (hashlib.blake2b(key, digest_size=8).digest() for key in keys)
    return np.take(np.frombuffer(b"".join(digests), np.int64), positions)


class Followed(NamedTuple):
    codes: Codes
    """The rows' codes, with the context's beneath."""
    times: Floats | None
    backward_rows: int
    """How many rows were well earlier in time than the rows before them."""
    slots: Integers
    """In a hidden Markov model, where each row's key is remembered. Otherwise empty."""
    utc_offsets: Floats | None = None
    """How many seconds each row's own clock is ahead of UTC."""


class Context(Component):
    """Each key's last row. A new key takes the place of the longest unused of four.

    It holds up to 131,072 keys, and fewer beyond 16 lags. A previous value is "unknown" if the key
    is new or was forgotten, or if the cell was blank; a hidden Markov model keeps a belief instead.
    """

    def __init__(self, design: Design) -> None:
        self._design, lags = design, len(design.lags)
        states = len(design.coders[design.chain.state].states) if design.chain else 0
        most = min(_MOST_KEYS, _MOST_HELD_CELLS // max(lags, states, 1))
        slots = _WAYS if design.key is None else most - most % _WAYS
        self.slots: Integers = np.zeros((slots, 2), np.int64)
        self.last_codes: Codes = np.full((slots, lags), BLANK, np.int16)
        self.last_times: Floats = np.full(slots, -np.inf)
        self.beliefs: Floats = np.zeros((slots, states))
        """A hidden Markov model's state where it was blank in the last row. The learner sets it."""

    def fields(self) -> dict[str, Field]:
        return {
            "keys": Array(self.slots, np.s_[:, _HASH], low=-LARGEST),
            "used_at": Array(self.slots, np.s_[:, _USED_AT], high=Seen.ROWS),
            "last_codes": Array(self.last_codes, low=BLANK),
            "last_times": Array(self.last_times, low=-LARGEST, marker=-np.inf),
            "beliefs": Array(self.beliefs),
        }

    def validate(self, rows: int) -> None:
        design = self._design
        sizes = np.take(design.graph.sizes, design.lagged_nodes)
        require((self.last_codes < sizes).all(), "a previous row has a state that its column lacks")
        if design.chain:
            sums = self.beliefs[self.believing(design)].sum(axis=1)
            require(
                np.allclose(sums, 1.0), "its beliefs about the hidden state are no distributions"
            )

    def lookahead(self) -> "Context":
        """A copy to move on past rows that are only read. Nothing writes to its beliefs."""
        clone = copy.copy(self)
        for name in ("slots", "last_codes", "last_times"):
            setattr(clone, name, getattr(self, name).copy())
        return clone

    def believing(self, design: Design) -> np.ndarray:
        """Which slots hold a belief, because their key's last state was blank."""
        assert design.chain
        last_states = self.last_codes[:, design.chain.lag - len(design.coders)]
        return np.asarray((self.slots[:, _USED_AT] > 0) & (last_states == BLANK))

    def follows_read_rows(
        self, design: Design, batch: Batch, learned_rows: int, first_row: int
    ) -> Flags:
        """For each row that would come next, whether its key's previous row was only read."""
        marked, columns = self.lookahead(), len(design.coders)
        marked.last_codes[:] = np.where(self.slots[:, [_USED_AT]] > learned_rows, 0, BLANK)
        seen = np.zeros((columns, batch.size), np.int16)
        return np.asarray(marked.follow(design, batch, seen, first_row).codes[columns] > SET)

    def follow(self, design: Design, batch: Batch, codes: Codes, first_row: int) -> Followed:
        """Move on past these rows."""
        if not design.lags and design.time is None:
            return Followed(codes, None, 0, NO_SLOTS)
        slots = np.empty(batch.size, np.int64) if design.chain else NO_SLOTS
        times = design.times(batch)
        keys = hash_keys(design, batch)
        extended = np.empty((len(design.graph.names), batch.size), np.int16)
        extended[: len(codes)] = codes
        backwards = _look_back(
            self.slots,
            self.last_codes,
            self.last_times,
            np.zeros(batch.size, np.int64) if keys is None else keys,
            np.full(batch.size, np.nan) if times is None else times[0].copy(),
            design.lagged_nodes,
            extended,
            len(codes),
            first_row,
            design.chain.lag if design.chain else -1,
            slots,
        )
        for position, field in enumerate(design.calendar, len(codes) + len(design.lags)):
            assert times is not None
            states = times[1] // 3600 % 24 if field == "hour" else (times[1] // DAY + _THURSDAY) % 7
            extended[position] = SET + np.nan_to_num(states + 1)
        if times is None:
            return Followed(extended, None, backwards, slots)
        utc_offsets = np.rint(times[1] - times[0])
        utc_offsets[np.isnan(utc_offsets)] = 0.0
        return Followed(extended, times[0], backwards, slots, utc_offsets)


@kernel
def _look_back(
    slots: Integers,
    last_codes: Codes,
    last_times: Floats,
    keys: Integers,
    times: Floats,
    lagged: Integers,
    codes: Codes,
    first_lag: int,
    first_row: int,
    carried_lag: int,
    row_slots: Integers,
) -> int:
    backwards = slot = 0
    for row in range(len(keys)):
        is_known = row > 0 and keys[row] == keys[row - 1]
        if not is_known:
            slot = first = keys[row] % (len(slots) // _WAYS) * _WAYS
            for way in range(first, first + _WAYS):
                if slots[way, _USED_AT] and slots[way, _HASH] == keys[row]:
                    slot, is_known = way, True
                    break
                if slots[way, _USED_AT] < slots[slot, _USED_AT]:
                    slot = way
        slots[slot, _HASH], slots[slot, _USED_AT] = keys[row], first_row + row + 1
        for lag in range(len(lagged)):
            # State 0 says that the previous value is unknown.
            codes[first_lag + lag, row] = SET + (last_codes[slot, lag] + 1 if is_known else 0)
            code = codes[lagged[lag], row]
            last_codes[slot, lag] = code & STATE_BITS if code >= 0 else BLANK
        if carried_lag >= 0:
            row_slots[row] = slot
            if is_known and codes[carried_lag, row] == SET:
                codes[carried_lag, row] = BLANK  # the key's belief stands in for it
        if not is_known:
            last_times[slot] = -np.inf
        if times[row] < last_times[slot] - _JITTER:
            backwards += 1
            last_times[slot] = times[row]
        elif times[row] > last_times[slot]:
            last_times[slot] = times[row]
    return backwards
