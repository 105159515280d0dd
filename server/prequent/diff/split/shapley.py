"""Each changed mechanism's part in the move of a mean, as its Shapley value.

A coalition's worth is the metric's expectation when its mechanisms have the after side's tables
and the other players the before side's (Budhathoki and others, "Why did the distribution change?",
2021).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prequent.diff.result import Part
from prequent.diff.split.exact import Inference
from prequent.diff.split.game import Estimate, Game, build_game
from prequent.diff.split.players import Player
from prequent.diff.split.sampled import Simulation
from prequent.errors import InvalidInput
from prequent.inference.ordering import TooLarge
from prequent.network.compiled import Codes, Floats

__all__ = ["Player", "Split", "split"]

_NO_PART = Part(0.0, 0.0, 0.0)
_UPPER_TAIL = 0.975


@dataclass(frozen=True)
class Split:
    parts: tuple[Part, ...]
    """One for each player."""
    remainder: float
    """The observed change in the mean, less the parts."""
    is_exact: bool
    """False if rows were simulated, in which case the intervals cover that error too."""


def split(
    before: Codes,
    after: Codes,
    sizes: Sequence[int],
    parents: Sequence[Sequence[int]],
    players: Sequence[Player],
    outcome: int,
    values_before: Floats,
    values_after: Floats,
) -> Split:
    """The codes are by column, then row. The values are the outcome's, with NaN for a blank."""
    values, unit = _scaled(values_before, values_after)
    change = float(np.nanmean(values[1]) - np.nanmean(values[0])) * unit
    game = build_game((before, after), sizes, parents, players, outcome, values)
    if not game.players:
        return Split((_NO_PART,) * len(players), change, is_exact=True)
    method: Inference | Simulation
    try:
        method = Inference(game)
    except TooLarge:
        method = Simulation(game)
    found = {player: _part(game, method.estimate(player), unit) for player in game.players}
    parts = tuple(found.get(player, _NO_PART) for player in players)
    remainder = change - math.fsum(part.value for part in parts)
    return Split(parts, remainder, isinstance(method, Inference))


def _scaled(before: Floats, after: Floats) -> tuple[list[Floats], float]:
    """The values in a unit in which their powers stay finite. Infinities count as blanks."""
    values = [np.where(np.isfinite(side), side, np.nan) for side in (before, after)]
    for name, side in zip(("before", "after"), values, strict=True):
        if np.isnan(side).all():
            raise InvalidInput(f"the metric has no value in any row {name}")
    unit = max(float(np.nanmax(np.abs(side))) for side in values) or 1.0
    return [side / unit for side in values], unit


def _part(game: Game, estimate: Estimate, unit: float) -> Part:
    """The interval is by the delta method, with Satterthwaite's degrees of freedom."""
    from scipy.special import stdtrit

    variance, squares = estimate.variance, 0.0
    for node, table in game.tables.items():
        table_variance, table_squares = table.sampling_variance(estimate.gradients[node])
        variance += table_variance
        squares += table_squares
    freedom = variance**2 / squares if squares else math.inf
    margin = float(stdtrit(freedom, _UPPER_TAIL)) * math.sqrt(variance)
    value = estimate.value
    return Part(value * unit, (value - margin) * unit, (value + margin) * unit)
