"""Every node's marginal under no evidence, unrolled into a flat list of multiply-adds.

With nothing observed, most messages of a junction tree are known to be 1 and the loops are the
same on every call. So they are worked out once, and a call costs one short loop.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prequent.inference.ordering import Scope
from prequent.inference.passes import FIRST_TERM, TABLE_CELLS, TAPE_CELLS, at
from prequent.inference.steps import UNIT, Step, cells_of, strides_of
from prequent.network.compiled import Floats, Integers, inlined

_BITS = 21  # a term holds three places: the sum, and its two factors
_PLACE = (1 << _BITS) - 1
_MOST_TERMS = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class _Conditional:
    """The distribution of `heads` given the rest of `scope`, and the two that it is made from."""

    scope: Scope
    heads: frozenset[int]
    left: "_Conditional | None" = None
    right: "_Conditional | None" = None


_ONE = _Conditional((), frozenset())


def record_tape(
    sizes: Sequence[int], families: Sequence[Scope], steps: Sequence[Step]
) -> tuple[Integers, int]:
    """The terms and the cells that they use, or no terms if they would be too many.

    The cells are the tables, the number 1, the marginals node after node, then the messages.
    """
    made: list[_Conditional] = []

    def product(left: _Conditional, right: _Conditional, wanted: Scope) -> _Conditional:
        # A conditional whose heads are all summed out is 1.
        for _ in range(2):
            if left.heads.isdisjoint(wanted + right.scope):
                left = _ONE
            left, right = right, left
        left, right = (right, left) if left is _ONE else (left, right)
        scope = tuple(sorted(set(wanted).intersection(left.scope + right.scope)))
        if right is _ONE and len(scope) == len(left.scope):
            return left
        made.append(_Conditional(scope, (left.heads | right.heads) & set(scope), left, right))
        return made[-1]

    varying = [tuple(v for v in family if sizes[v] > 1) for family in families]
    tables = [_Conditional(scope, frozenset(scope) & {node}) for node, scope in enumerate(varying)]
    scopes = [*varying, *(step.kept for step in steps), ()]
    upward = {UNIT: _ONE, **dict(enumerate(tables))}
    for factor, step in enumerate(steps, len(tables)):
        upward[factor] = product(upward[step.left], upward[step.right], step.kept)
    downward = {len(tables) + len(steps) - 1: _ONE}
    for factor, step in reversed(list(enumerate(steps, len(tables)))):
        for operand, other in ((step.left, step.right), (step.right, step.left)):
            downward[operand] = product(downward[factor], upward[other], scopes[operand])
    answers = []
    for node, table in enumerate(tables):
        pair = (table, downward[node]) if table.heads else (_ONE, _ONE)
        answers.append(_Conditional((node,), table.heads, *pair))

    needed: set[_Conditional | None] = set(answers)
    for factor_made in reversed(made + answers):
        if factor_made in needed:
            needed |= {factor_made.left, factor_made.right}
    messages = [message for message in made if message in needed]
    places, cells = {}, 0
    for stored in (*tables, _ONE, *answers, *messages):
        places[stored] = cells
        cells += cells_of(stored.scope, sizes)
    if cells > _PLACE or sum(cells_of(_clique(c), sizes) for c in messages + answers) > _MOST_TERMS:
        return np.zeros(0, np.int64), 0
    return np.concatenate([_terms(c, places, sizes) for c in messages + answers]), cells


def _parts(result: _Conditional) -> tuple[_Conditional, ...]:
    return result, result.left or _ONE, result.right or _ONE


def _clique(result: _Conditional) -> Scope:
    return tuple(dict.fromkeys(variable for part in _parts(result) for variable in part.scope))


def _terms(result: _Conditional, places: dict[_Conditional, int], sizes: Sequence[int]) -> Integers:
    parts = {_BITS * position: part for position, part in enumerate(_parts(result))}
    strides = {shift: strides_of(part.scope, sizes) for shift, part in parts.items()}
    terms = np.array([sum(places[part] << shift for shift, part in parts.items())], np.int64)
    # The result's variables vary fastest, so that a term need not wait for the one before it.
    for variable in _clique(result):
        stride = sum(
            by_variable.get(variable, 0) << shift for shift, by_variable in strides.items()
        )
        terms = (np.arange(sizes[variable])[:, None] * stride + terms).ravel()
    return terms


@inlined
def play_tape(plan: Integers, chances: Floats, work: Floats, out: Floats, states: int) -> None:
    """Write the marginals, which have `states` states in all, to `out`."""
    one = plan[TABLE_CELLS]
    for cell in range(one):
        work[cell] = chances[cell]
    for cell in range(one, plan[TAPE_CELLS]):
        work[at(cell)] = 0.0
    work[one] = 1.0
    for place in range(plan[FIRST_TERM], len(plan)):
        term = plan[at(place)]
        work[term & _PLACE] += work[(term >> _BITS) & _PLACE] * work[(term >> 2 * _BITS) & _PLACE]
    for state in range(states):
        out[state] = work[at(one + 1 + state)]
