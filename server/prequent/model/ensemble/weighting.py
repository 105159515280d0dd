"""How much each member's forecast counts in the mixture, and each row in a member's tables."""

import math

import numpy as np

from prequent.network.compiled import Floats, inlined, kernel

EQUAL, POSTERIOR, LEADER, STACKED = range(4)
MIXTURES = {
    "bagging": EQUAL,
    "averaging": POSTERIOR,
    "best": LEADER,
    "stacking": STACKED,
    "boosting": STACKED,
}
TOTAL, WEIGHT, RIGHT, WRONG = range(4)
"""The rows of the ledger, which has a column for each member."""
MOST_BOOST = 8.0

_SLOWEST_STEP = 0.001
_SHARED = 1e-6  # of the weight, at each row, so that no member is written off for good
_POISSON_ONE = np.cumsum([1 / (math.e * math.factorial(count)) for count in range(16)])
_GOLDEN = 0x9E3779B97F4A7C15


def new_ledger(mixture: int, members: int) -> Floats:
    ledger = np.ones((4, members))
    ledger[TOTAL] = 0.0
    ledger[WEIGHT] = np.arange(members) == 0 if mixture == LEADER else 1 / members
    return ledger


def poisson_draws(seed: int, member: int, first_row: int, rows: int) -> Floats:
    """Poisson(1) counts, each a function of its row's number. The bits are SplitMix64's."""
    key = np.random.SeedSequence([seed, member]).generate_state(1, np.uint64)
    bits = key + np.arange(first_row, first_row + rows, dtype=np.uint64) * np.uint64(_GOLDEN)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.searchsorted(_POISSON_ONE, bits / 2.0**64).astype(np.float64)


@kernel
def boost(ledger: Floats, member: int, scores: Floats, scored_rows: int, boosts: Floats) -> None:
    """Turn a member's row weights into the next one's, by Oza's rule.

    A row counts as wrong if it surprised the member more than its earlier rows did on average.
    """
    total = ledger[TOTAL, member]
    for row in range(len(scores)):
        side = WRONG if scores[row] * (scored_rows + row) > total else RIGHT
        total += scores[row]
        ledger[side, member] += boosts[row]
        share = ledger[side, member] / (ledger[RIGHT, member] + ledger[WRONG, member])
        boosts[row] = min(boosts[row] / (2 * share), MOST_BOOST)


@kernel
def mix(
    mixture: int, ledger: Floats, scores: Floats, scored_rows: int, learns: bool, combined: Floats
) -> None:
    """Score the mixture on each row, given members by rows, before its weights learn that row."""
    members = len(scores)
    log_weights = np.empty(members)
    _log_weights(mixture, ledger, log_weights)
    for row in range(len(combined)):
        combined[row] = -_log_sum(log_weights, scores[:, row])
        if not learns:
            continue
        step = max(1 / math.sqrt(scored_rows + row + 4), _SLOWEST_STEP)
        for member in range(members):
            ledger[TOTAL, member] += scores[member, row]
            if mixture == STACKED:
                credit = math.exp(log_weights[member] - scores[member, row] + combined[row])
                weight = (1 - step) * ledger[WEIGHT, member] + step * credit
                ledger[WEIGHT, member] = (1 - _SHARED) * weight + _SHARED / members
        _log_weights(mixture, ledger, log_weights)
    if mixture in (POSTERIOR, LEADER):
        for member in range(members):
            ledger[WEIGHT, member] = math.exp(log_weights[member])


@inlined
def _log_weights(mixture: int, ledger: Floats, log_weights: Floats) -> None:
    """In logarithms, since a member that is far behind may yet win a row by more."""
    totals, leader = ledger[TOTAL], 0
    for member in range(len(totals)):
        if totals[member] < totals[leader]:
            leader = member
    mass = 0.0
    if mixture == POSTERIOR:
        for member in range(len(totals)):
            mass += math.exp(totals[leader] - totals[member])
    for member in range(len(totals)):
        if mixture == POSTERIOR:
            log_weights[member] = totals[leader] - totals[member] - math.log(mass)
        elif mixture == LEADER:
            log_weights[member] = 0.0 if member == leader else -math.inf
        else:
            log_weights[member] = math.log(ledger[WEIGHT, member])


@inlined
def _log_sum(log_weights: Floats, scores: Floats) -> float:
    top, mass = -math.inf, 0.0
    for member in range(len(scores)):
        top = max(top, log_weights[member] - scores[member])
    for member in range(len(scores)):
        mass += math.exp(log_weights[member] - scores[member] - top)
    return top + math.log(mass)
