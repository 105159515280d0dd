"""How surprising each column's rows after are, to one who has seen only the rows before.

A count of the rows beyond a cut cannot tell 5 deviations from 500, so it is this that ranks.
"""

from collections.abc import Iterator

import numpy as np

from prequent.diagnosis.cause import rank_of
from prequent.diff.lines import fenced, sparse_fit
from prequent.diff.pair import Pair
from prequent.diff.strata import best_forms, one_group
from prequent.diff.variables import Form
from prequent.network.compiled import Floats

_DEGREES = 30
_LEAST_SPREAD = 1e-6
"""As a share of a column's largest value."""


def scores_of(pair: Pair) -> list[float]:
    """In nats. Each column is seen by itself, and given the others that best foretold it."""
    surprises = np.zeros((2, len(pair.variables)))
    for node, level, relation in (*_numbers(pair), *_categories(pair)):
        surprises[:, node] = level, relation
    return list((rank_of(*surprises) * pair.rows_after).tolist())


def _numbers(pair: Pair) -> Iterator[tuple[int, float, float]]:
    if not (scaled := pair.lines.scaled):
        return
    sides = [np.array([values[rows] for values in scaled.values()]) for rows in pair.samples]
    usual = np.array([fenced(values) for values in sides[0]])
    products = usual @ usual.T
    for place, node in enumerate(scaled):
        terms, slopes = sparse_fit(products, place, usual.shape[1])
        left = [side[place] - slopes @ np.nan_to_num(side[terms]) for side in sides]
        yield node, _of_numbers(sides[0][place], sides[1][place]), _of_numbers(*left)


def _of_numbers(before: Floats, after: Floats) -> float:
    """For each row, under a Student's t, and beyond that of the rows before."""
    before, known = before[~np.isnan(before)], after[~np.isnan(after)]
    if not (len(before) and len(known)):
        return 0.0
    centre, spread = np.median(before), max(fenced(before).std(), _LEAST_SPREAD)
    then, now = (np.log1p(((x - centre) / spread) ** 2 / _DEGREES).mean() for x in (before, known))
    return float(max(now - then, 0.0) * (_DEGREES + 1) / 2 * len(known) / len(after))


def _categories(pair: Pair) -> Iterator[tuple[int, float, float]]:
    before = pair.samples[0]
    coarse = {node: form for (node, is_fine), form in pair.forms.items() if not is_fine}
    earlier = {node: form.at(before) for node, form in coarse.items()}
    for node in sorted(coarse.keys() - pair.lines.scaled.keys()):
        others = {other: form for other, form in earlier.items() if other != node}
        strata = all_rows = one_group(len(coarse[node].codes))
        for parent in best_forms(earlier[node], others, all_rows.at(before))[0]:
            strata = strata.crossed(coarse[parent])
        level, relation = (_of_states(coarse[node], s, before.stop) for s in (all_rows, strata))
        yield node, level, relation


def _of_states(states: Form, strata: Form, rows_before: int) -> float:
    """For each row, the log of how much likelier its state is after than before, in its group."""
    cells = Form(strata.codes * states.size + states.codes, strata.size * states.size)
    before, after = cells.by_side(rows_before).reshape(2, strata.size, states.size)
    overall = (before.sum(axis=0) + 1 / states.size) / (rows_before + 1)
    then = (before + overall) / (before.sum(axis=1, keepdims=True) + 1)
    now = (after + then) / (after.sum(axis=1, keepdims=True) + 1)
    return float((after * np.log(now / then)).sum() / after.sum())
