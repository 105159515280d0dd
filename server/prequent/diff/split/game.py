"""The network of a metric's ancestors, in which a coalition's mechanisms are the after side's."""

import graphlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prequent.diff.split.players import Player, Regions
from prequent.diff.split.tables import Lines, MeanTable, StateTable, Table
from prequent.network.compiled import Codes, Floats


@dataclass(frozen=True)
class Game:
    tables: dict[int, Table]
    """By node. Parents come first, and the outcome last."""
    outcome: int
    payoffs: Floats
    """What each of the outcome's states adds to the metric."""
    players: tuple[Player, ...]
    """Those that can reach the outcome."""

    def shares(self, player: Player) -> Floats:
        """How much of the change in each line of its node's table is the player's."""
        lines = self.tables[player.node].lines
        return lines.regions.shares(player)[lines.region]


@dataclass(frozen=True)
class Estimate:
    """A player's Shapley value."""

    value: float
    gradients: dict[int, Floats]
    """With respect to each table's `sides`."""
    variance: float = 0.0
    """From the method, as if the tables were certain."""


def build_game(
    sides: Sequence[Codes],
    sizes: Sequence[int],
    parents: Sequence[Sequence[int]],
    players: Sequence[Player],
    outcome: int,
    values: Sequence[Floats],
) -> Game:
    tables: dict[int, Table] = {}
    for node in _ancestry(parents, players, outcome):
        regions = Regions([player for player in players if player.node == node])
        lines = Lines(parents[node], sizes, regions, sides)
        if node == outcome:
            tables[node], payoffs = _outcome_table(lines, values)
        else:
            tables[node] = StateTable(lines, [side[node] for side in sides], sizes[node])
    reaching = dict.fromkeys(player for player in players if player.node in tables)
    return Game(tables, outcome, payoffs, tuple(reaching))


def _ancestry(
    parents: Sequence[Sequence[int]], players: Sequence[Player], outcome: int
) -> list[int]:
    """The outcome, after all that it depends on through parents and slices."""
    sources: dict[int, list[int]] = {}
    waiting = [outcome]
    while waiting:
        if (node := waiting.pop()) not in sources:
            slicing = [column for one in players if one.node == node for column, _ in one.where]
            sources[node] = [*parents[node], *slicing]
            waiting += sources[node]
    return list(graphlib.TopologicalSorter(sources).static_order())


def _outcome_table(lines: Lines, values: Sequence[Floats]) -> tuple[Table, Floats]:
    """The table and its payoffs, whose expectation moves just as the mean of the values does.

    A mean that leaves out blanks is a ratio. Measured from midway between the two sides' means, and
    over their mean share of values, it is a plain expectation in which a blank pays nothing.
    """
    blanks = [np.isnan(side) for side in values]
    middle = np.mean([np.nanmean(side) for side in values])
    filled = 1 - np.mean([blank.mean() for blank in blanks])
    pairs = list(zip(values, blanks, strict=True))
    if all((blank | (side == 0) | (side == 1)).all() for side, blank in pairs):
        codes = [np.where(blank, 2, side).astype(np.int16) for side, blank in pairs]
        return StateTable(lines, codes, 3), np.array([-middle, 1 - middle, 0.0]) / filled
    centred = [np.where(blank, 0.0, side - middle) for side, blank in pairs]
    return MeanTable(lines, centred), np.array([1 / filled])
