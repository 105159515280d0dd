"""The changed mechanisms that share a metric's change, and the rows that belong to each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from prequent.network.compiled import Floats, Integers

Condition = tuple[int, tuple[int, ...]]
"""A column, and its allowed codes."""


@dataclass(frozen=True)
class Player:
    """A changed mechanism, in a slice or in all rows."""

    node: int
    where: tuple[Condition, ...] = ()

    def lies_within(self, other: "Player") -> bool:
        allowed = dict(self.where)
        return all(c in allowed and set(allowed[c]) <= set(codes) for c, codes in other.where)


class Regions:
    """One node's rows, divided by which of its players' slices they are in.

    A region's number has a bit for each player, so region 0 is where nothing changed.
    """

    def __init__(self, players: Sequence[Player]) -> None:
        self._players = players
        self.count = 1 << len(players)
        self.conditions = sorted({condition for player in players for condition in player.where})

    def of(self, met: Sequence[NDArray[np.bool_]], rows: int) -> Integers:
        """Each row's region, given whether it meets each of `conditions`."""
        regions = np.zeros(rows, np.int64)
        for bit, player in enumerate(self._players):
            is_inside = np.ones(rows, np.bool_)
            for condition in player.where:
                is_inside &= met[self.conditions.index(condition)]
            regions += is_inside * (1 << bit)
        return regions

    def shares(self, player: Player) -> Floats:
        """How much of each region's change is the player's.

        Where slices overlap they share it evenly, unless one lies within the other and so takes it.
        """
        shares = np.zeros(self.count)
        for region in range(self.count):
            present = [one for bit, one in enumerate(self._players) if region >> bit & 1]
            narrowest = [
                one
                for one in present
                if not any(o.lies_within(one) and not one.lies_within(o) for o in present)
            ]
            if player in narrowest:
                shares[region] = 1 / len(narrowest)
        return shares
