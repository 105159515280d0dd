"""Class counts for each context, in one hash table of fixed size.

A context is a few views with their codes. When the table is full, the rarest contexts give way.
"""

import numpy as np

from prequent.model.target.method import total_of, with_new_class
from prequent.network.compiled import Floats, Integers, inlined
from prequent.state.component import Component
from prequent.state.fields import (
    LARGEST,
    MOST_COUNT,
    Array,
    Field,
)

HALF_LIVES = (np.inf, 1024.0, 64.0)
MEMORIES = len(HALF_LIVES)
NO_VIEW = -1
ABSENT = -1

_WAYS = 4
_MOST_SLOTS = 1 << 16
_MOST_CELLS = 1 << 22
_MULTIPLIER = 0x2545F4914F6CDD1D


class Contexts(Component):
    def __init__(self, classes: int) -> None:
        slots = _slots_for(classes)
        self.tags = np.zeros(slots, np.int64)
        self.stamps = np.zeros(slots, np.int64)
        """When each slot was last faded."""
        self.counts = np.zeros((slots, MEMORIES, classes))

    def fields(self) -> dict[str, Field]:
        return {
            "tags": Array(self.tags, low=-LARGEST),
            "stamps": Array(self.stamps),
            "counts": Array(self.counts, high=MOST_COUNT),
        }

    def add_class(self) -> None:
        if (half := _slots_for(self.counts.shape[2] + 1)) < len(self.tags):
            # The two halves now share their places, and the commoner context keeps each.
            totals = self.counts[:, 0].sum(axis=1)
            kept = np.arange(half) + half * (totals[half:] > totals[:half])
            self.tags, self.stamps = self.tags[kept], self.stamps[kept]
            self.counts = self.counts[kept]
        self.counts = with_new_class(self.counts)


def _slots_for(classes: int) -> int:
    return min(_MOST_SLOTS, 1 << (_MOST_CELLS // (MEMORIES * classes)).bit_length() - 1)


@inlined
def tag_of(views: Integers, codes: Integers) -> int:
    tag = 1
    for view in views:
        if view == NO_VIEW:
            break
        tag = (tag + (view << 32) + codes[view] + 2) * _MULTIPLIER
        tag = (tag ^ (tag >> 29)) * _MULTIPLIER
    return tag | 1  # 0 marks an empty slot


@inlined
def _first_way(tags: Integers, tag: int) -> int:
    return (tag >> 40) & (len(tags) - _WAYS)


@inlined
def find(tags: Integers, tag: int) -> int:
    first = _first_way(tags, tag)
    for slot in range(first, first + _WAYS):
        if tags[slot] == tag:
            return slot
    return ABSENT


@inlined
def kept_share(memory: int, age: int) -> float:
    if memory == 0:
        return 1.0
    halvings = age / HALF_LIVES[memory]
    return float(np.exp2(-halvings)) if halvings < 100 else 0.0


@inlined
def add(
    tags: Integers, stamps: Integers, counts: Floats, tag: int, now: int, state: int, weight: float
) -> None:
    slot = find(tags, tag)
    if slot == ABSENT:
        first, least = _first_way(tags, tag), np.inf
        for way in range(first, first + _WAYS):
            # By a fading count, so that contexts which have died out give way in the end.
            total = total_of(counts[way, 1]) * kept_share(1, now - stamps[way])
            if total < least:
                slot, least = way, total
        tags[slot], stamps[slot] = tag, now
        counts[slot] = 0.0
    for memory in range(MEMORIES):
        share = kept_share(memory, now - stamps[slot])
        for other in range(counts.shape[2]):
            counts[slot, memory, other] *= share
        counts[slot, memory, state] += weight
    stamps[slot] = now
