"""How surprising each column's rows after are, to one who has seen only the rows before.

Counts of rows beyond a cut cannot tell 5 deviations from 500. A Student's t can, so it ranks.
"""

from collections.abc import Sequence

import numpy as np

from prequent.diagnosis.cause import rank_of
from prequent.diff.lines import fenced, sparse_fit
from prequent.diff.pair import Pair
from prequent.network.compiled import Floats

_DEGREES = 4


def scores_of(pair: Pair, plain_evidence: Sequence[float]) -> list[float]:
    level, relation = np.array(plain_evidence), np.array(plain_evidence)
    if nodes := list(pair.lines.scaled):
        before, after = (
            np.array([pair.lines.scaled[node][rows] for node in nodes]) for rows in pair.samples
        )
        usual = np.array([fenced(values) for values in before])
        products = usual @ usual.T
        for place, node in enumerate(nodes):
            terms, slopes = sparse_fit(products, place, usual.shape[1])
            left = [side[place] - slopes @ np.nan_to_num(side[terms]) for side in (before, after)]
            level[node] = _surprise(before[place], after[place]) * pair.rows_after
            relation[node] = _surprise(*left) * pair.rows_after
    return list(rank_of(level, relation).tolist())


def _surprise(before: Floats, after: Floats) -> float:
    """In nats a row, beyond that of the rows before."""
    before, known = before[~np.isnan(before)], after[~np.isnan(after)]
    if not (len(before) and len(known)):
        return 0.0
    centre = np.median(before)
    spread = max(before.std(), 0.01 * np.concatenate([before, known]).std(), 1e-12)
    then, now = (np.log1p(((x - centre) / spread) ** 2 / _DEGREES).mean() for x in (before, known))
    return float(max(now - then, 0.0) * (_DEGREES + 1) / 2 * len(known) / len(after))
