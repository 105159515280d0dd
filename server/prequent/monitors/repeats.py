"""Find an identifier that used to be unique, and now repeats."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from prequent.encoding.batch import Column, distinct
from prequent.encoding.design import Design
from prequent.encoding.ignored import IgnoreReason, unique_share
from prequent.mechanisms.base import Block
from prequent.monitors.base import Monitor
from prequent.monitors.finding import REPEATS, Finding
from prequent.network.compiled import Flags, Floats, Integers, kernel
from prequent.options import Options
from prequent.state.component import Match
from prequent.state.fields import LARGEST, Array, Field

_SLOTS = 1 << 15
"""Each remembers one value, so a repeat is seen within about this many rows."""
_MOST_COLUMNS = 2
_UNIQUE = 0.99
_FIRST_ROWS = 200
_LEAST_RISE, _RISE = 0.02, 10.0
"""A fault has at least this share of repeats, and this many times the usual share."""
_CLEAN_ROWS = 256
_ROWS, _HITS, _EVIDENCE, _ONSET, _LATER_ROWS, _LATER_HITS, _IS_ON, _FIELDS = range(8)


class RepeatsMonitor(Monitor):
    def __init__(self, design: Design, options: Options, threshold: float) -> None:
        super().__init__(design, options, threshold)
        reasons = (IgnoreReason.IDENTIFIER, IgnoreReason.COUNTER)
        names = sorted(name for reason in reasons for name in design.left_out_as(reason))
        self._names = [n for n in names if unique_share(design.ignored[n]) >= _UNIQUE][
            :_MOST_COLUMNS
        ]
        self._seen = np.zeros((len(self._names), _SLOTS), np.int64)
        self._state = np.zeros((len(self._names), _FIELDS))
        self.is_repeat: Flags | None = None
        """For the latest block's rows, if any was one."""

    def fields(self) -> dict[str, Field]:
        return {"seen": Array(self._seen, low=-LARGEST), "state": Array(self._state)}

    def roll_back(self, past: "RepeatsMonitor", present: "RepeatsMonitor") -> None:
        """The rows that were unlearned still came."""

    def keep_account(self, earlier: "RepeatsMonitor", match: Match) -> None:
        for place, name in enumerate(self._names):
            if name in earlier._names:
                old = earlier._names.index(name)
                self._seen[place], self._state[place] = earlier._seen[old], earlier._state[old]

    def test_values(self, block: Block, first_row: int) -> list[Finding]:
        findings, self.is_repeat = [], None
        for name, seen, state in zip(self._names, self._seen, self._state, strict=True):
            is_repeat, hashes = (
                np.zeros(len(block), np.bool_),
                _hashes(name, block.batch.column(name), len(block)),
            )
            events = _advance(seen, state, hashes, first_row, math.log(self.threshold), is_repeat)
            findings += [
                Finding(
                    int(row),
                    0,
                    REPEATS,
                    int(onset),
                    evidence,
                    (name,),
                    has_ended=not hits,
                    hits=int(hits),
                    usual=usual,
                )
                for row, onset, evidence, hits, usual in events[1:]
            ]
            if is_repeat.any():
                self.is_repeat = is_repeat if self.is_repeat is None else self.is_repeat | is_repeat
        return findings


def _hashes(name: str, column: Column, rows: int) -> Integers:
    """Of each value's text, so that its type in a batch does not matter. Zero for a blank."""
    kind = getattr(column, "type", pa.null())
    if not len(column) or (kind == pa.null() and isinstance(column, pa.Array)):
        return np.zeros(rows, np.int64)
    positions: NDArray[np.integer[Any]]
    if pa.types.is_integer(kind) or kind == pa.string():
        texts, positions = column.cast(pa.string()).fill_null(""), np.arange(len(column))
    else:
        labels, positions = distinct(name, column)
        texts = pa.array([label or "" for label in labels], pa.string())
    _, offsets, letters = texts.buffers()
    ends = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1].copy()
    return _hash_texts(np.frombuffer(letters or b"", np.uint8).copy(), ends)[positions]


@kernel
def _hash_texts(letters: NDArray[np.uint8], ends: NDArray[np.int32]) -> Integers:
    """FNV-1a."""
    hashes = np.zeros(len(ends) - 1, np.int64)
    for text in range(len(hashes)):
        mixed = np.uint64(0xCBF29CE484222325)
        for at in range(ends[text], ends[text + 1]):
            mixed = (mixed ^ np.uint64(letters[at])) * np.uint64(0x100000001B3)
        if ends[text + 1] > ends[text]:
            hashes[text] = np.int64(mixed ^ (mixed >> np.uint64(32)))
    return hashes


@kernel
def _advance(
    seen: Integers, state: Floats, hashes: Integers, first_row: int, sure: float, is_repeat: Flags
) -> list[tuple[float, float, float, float, float]]:
    """Each event after the first has a row, an onset, evidence, hits and the usual share.

    One with no hits is an end. The evidence is a CUSUM for a fault, and then for its end.
    """
    events = [(0.0, 0.0, 0.0, 0.0, 0.0)]
    for at in range(len(hashes)):
        if not hashes[at]:
            continue
        row, slot = float(first_row + at), hashes[at] % _SLOTS
        is_hit, seen[slot] = seen[slot] == hashes[at], hashes[at]
        usual = (state[_HITS] + 0.5) / (state[_ROWS] + 1)
        if state[_ROWS] < _FIRST_ROWS or usual * _RISE > 0.5:
            state[_ROWS], state[_HITS] = state[_ROWS] + 1, state[_HITS] + is_hit
            continue
        is_repeat[at], faulty = is_hit, max(_RISE * usual, _LEAST_RISE)
        gain = math.log(faulty / usual) if is_hit else usual - faulty
        if not state[_EVIDENCE]:
            state[_ONSET], state[_LATER_ROWS], state[_LATER_HITS] = row, 0.0, 0.0
        state[_LATER_ROWS], state[_LATER_HITS] = state[_LATER_ROWS] + 1, state[_LATER_HITS] + is_hit
        state[_EVIDENCE] = max(state[_EVIDENCE] + (-gain if state[_IS_ON] else gain), 0.0)
        if state[_IS_ON]:
            if state[_EVIDENCE] > sure / 2 and state[_LATER_ROWS] >= _CLEAN_ROWS:
                events.append((row, state[_ONSET], 0.0, 0.0, usual))
                state[_IS_ON] = state[_EVIDENCE] = 0.0
        elif state[_EVIDENCE] > sure and state[_LATER_HITS] >= 8:
            events.append(
                (
                    row,
                    state[_ONSET],
                    state[_EVIDENCE],
                    state[_LATER_HITS],
                    state[_HITS] / state[_ROWS],
                )
            )
            state[_IS_ON], state[_EVIDENCE] = 1.0, 0.0
        elif not state[_EVIDENCE]:
            state[_ROWS], state[_HITS] = (
                state[_ROWS] + state[_LATER_ROWS],
                state[_HITS] + state[_LATER_HITS],
            )
    return events
