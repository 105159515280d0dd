"""Group rows by the columns that matter, and weigh them so that both sides have the same mix."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

import numpy as np

from prequent.diff.variables import Form
from prequent.network.compiled import Floats, Integers

Key = TypeVar("Key", bound=Hashable)

_MOST_FORMS, _SHORTLIST = 5, 10
_PER_FORM = 3.0
"""In nats."""
_PRIOR_ROWS = 4
_RATIOS = 2.0 ** np.arange(-6, 6.1, 0.25)


def best_forms(target: Form, forms: Mapping[Key, Form], start: Form) -> tuple[list[Key], Form]:
    """The few forms that tell most of a target beyond `start`, and the groups that they make."""
    chosen: list[Key] = []
    strata, left = start, list(forms)
    while left and len(chosen) < _MOST_FORMS:
        usual = _held_out(_table(target, strata, None))
        gains = {key: _held_out(_table(target, strata, forms[key])) - usual for key in left}
        best, *left = sorted(left, key=lambda key: -gains[key])[: _SHORTLIST + 1]
        if gains[best] <= _PER_FORM:
            break
        chosen.append(best)
        strata = strata.crossed(forms[best])
    return chosen, strata


def _table(target: Form, strata: Form, form: Form | None) -> Integers:
    if form is not None and strata.size * form.size > len(target.codes):
        strata = strata.crossed(form)
    elif form is not None:
        strata = Form(strata.codes * form.size + form.codes, strata.size * form.size)
    cells = np.bincount(target.codes * strata.size + strata.codes, None, target.size * strata.size)
    return cells.reshape(target.size, strata.size)


def _held_out(table: Integers) -> float:
    """The log-likelihood of each row's state, given the other rows of its group."""
    rows, shares = table.sum(axis=0), table.sum(axis=1) / table.sum()
    states, groups = np.nonzero(table)
    cells = table[states, groups]
    chances = (cells - 1 + _PRIOR_ROWS * shares[states]) / (rows[groups] - 1 + _PRIOR_ROWS)
    return float(cells @ np.log(chances))


def balancing(forms: Iterable[Form], rows: int, rows_before: int) -> Floats | None:
    """Weights of at most 1 that give both sides the same mix, or None if they have it already.

    A row that has no like on the other side gets none.
    """
    if not 0 < rows_before < rows:
        return None
    side = sides(rows, rows_before)
    chosen, strata = best_forms(side, dict(enumerate(forms)), one_group(rows))
    if not chosen:
        return None
    before, after = strata.by_side(rows_before)
    ratios = _RATIOS * (rows - rows_before) / rows_before
    matched = np.minimum(before, after / ratios[:, None])
    best = int((matched.sum(axis=1) * ratios / (1 + ratios)).argmax())
    weights = [matched[best] / before.clip(min=1), matched[best] * ratios[best] / after.clip(min=1)]
    return np.concatenate(weights).take(side.codes * strata.size + strata.codes)


def one_group(rows: int) -> Form:
    return Form(np.zeros(rows, np.int64), 1)


def sides(rows: int, rows_before: int) -> Form:
    return Form((np.arange(rows) >= rows_before).astype(np.int64), 2)


def worth(rows: Floats) -> float:
    """What two sides of these sizes can tell of a difference, as a number of rows."""
    return float(math.prod(rows) / max(rows.sum(), 1e-12))
