"""A group's forecasts: the Bayes forecast and the memories', mixed by their recent scores."""

from prequent.learning import lanes
from prequent.learning.lanes import WIDTH, Lanes, load, multiply_add, peek, store
from prequent.learning.layout import COUNT, FIRST_MEMORY, MEMORIES, MIXTURE, PRIOR
from prequent.network.compiled import Floats, inlined

Cell = tuple[Lanes, ...]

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
def forecast(state: Floats, cell: Cell, totals: Cell, gain: Floats, work: Floats) -> Lanes:
    """The chance of each lane's cell. It fills `work` for `forecast_other` and `reweigh`."""
    per_mass = lanes.spread(1.0) / _bayes_mass(totals, gain)
    bayes = lanes.maximum(_bayes_mass(cell, gain) * per_mass, LOWEST_CHANCE)
    leaning = load(state, MIXTURE * WIDTH)
    chance = leaning * bayes
    store(work, WIDTH * WIDTH, chance)
    for memory in range(MEMORIES):
        field, part = FIRST_MEMORY + memory, 1 + memory
        lean = LEANS[memory] * peek(gain, field)
        per_visit = load(state, (MIXTURE + part) * WIDTH) / (totals[field] + lean)
        earned = multiply_add(bayes, lean, cell[field]) * per_visit
        chance = chance + earned
        leaning = multiply_add(per_visit, lean, leaning)
        store(work, part * WIDTH, per_visit)
        store(work, (WIDTH + part) * WIDTH, earned)
    store(work, 0, leaning * per_mass)
    return chance


@inlined
def forecast_other(cell: Cell, gain: Floats, work: Floats) -> Lanes:
    """The chance of another cell in the configurations that `forecast` was last given."""
    chance = _bayes_mass(cell, gain) * load(work, 0)
    for memory in range(MEMORIES):
        chance = multiply_add(cell[FIRST_MEMORY + memory], load(work, (1 + memory) * WIDTH), chance)
    return chance


@inlined
def reweigh(state: Floats, chance: Lanes, work: Floats) -> None:
    """Apply Bayes' rule to the mixture, given that the forecast cell came true."""
    scale = lanes.spread(1.0 - AUTO_SHARE) / chance
    for part in range(1 + MEMORIES):
        given = AUTO_SHARE * ((1.0 - _BAYES_SHARE) / MEMORIES if part else _BAYES_SHARE)
        earned = load(work, (WIDTH + part) * WIDTH)
        store(state, (MIXTURE + part) * WIDTH, multiply_add(earned, scale, given))
