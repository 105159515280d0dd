"""A group's forecasts: the Bayes forecast and the memories', mixed by their recent scores."""

from prequent.mechanisms.dirichlet import lanes
from prequent.mechanisms.dirichlet.lanes import WIDTH, Lanes, multiply_add, peek, replaced, store
from prequent.mechanisms.dirichlet.layout import (
    COUNT,
    FIRST_MEMORY,
    MEMORIES,
    MIXTURE,
    PARTS,
    PRIOR,
)
from prequent.network.compiled import Floats, inlined

Cell = tuple[Lanes, ...]
Parts = tuple[Lanes, ...]
"""Something of the Bayes forecast, and then of each memory."""

LOWEST_CHANCE = 1e-100
AUTO_SHARE = 1e-4
"""How much of the mixture is shared out afresh at each row, so that no memory is written off."""

# A memory leans on the Bayes forecast as on this many rows.
LEANS = (1.0, 1.5, 2.0, 2.0, 2.0)
_BAYES_SHARE = 0.5


@inlined
def _bayes_mass(cell: Cell, gain: Floats) -> Lanes:
    return multiply_add(cell[PRIOR], peek(gain, COUNT), cell[COUNT])


@inlined
def forecast(mixture: Parts, cell: Cell, totals: Cell, gain: Floats) -> tuple[Lanes, Parts, Parts]:
    """The chance of each lane's cell, the parts of it, and what each of their counts is worth."""
    per_mass = lanes.spread(1.0) / _bayes_mass(totals, gain)
    bayes = lanes.maximum(_bayes_mass(cell, gain) * per_mass, LOWEST_CHANCE)
    leaning = mixture[0]
    chance = leaning * bayes
    earned, worth = replaced(mixture, 0, chance), mixture
    for memory in range(MEMORIES):
        field, part = FIRST_MEMORY + memory, 1 + memory
        lean = LEANS[memory] * peek(gain, field)
        per_visit = mixture[part] / (totals[field] + lean)
        from_memory = multiply_add(bayes, lean, cell[field]) * per_visit
        chance, leaning = chance + from_memory, multiply_add(per_visit, lean, leaning)
        earned, worth = replaced(earned, part, from_memory), replaced(worth, part, per_visit)
    return chance, earned, replaced(worth, 0, leaning * per_mass)


@inlined
def forecast_other(cell: Cell, gain: Floats, worth: Parts) -> Lanes:
    """The chance of another cell, in the configurations for which `forecast` found the `worth`."""
    chance = _bayes_mass(cell, gain) * worth[0]
    for memory in range(MEMORIES):
        chance = multiply_add(cell[FIRST_MEMORY + memory], worth[1 + memory], chance)
    return chance


@inlined
def reweigh(state: Floats, earned: Parts, chance: Lanes) -> None:
    """Apply Bayes' rule to a group's mixture, given that the forecast cell came true."""
    scale = lanes.spread(1.0 - AUTO_SHARE) / chance
    for part in range(PARTS):
        given = AUTO_SHARE * ((1.0 - _BAYES_SHARE) / MEMORIES if part else _BAYES_SHARE)
        store(state, (MIXTURE + part) * WIDTH, multiply_add(earned[part], scale, given))
