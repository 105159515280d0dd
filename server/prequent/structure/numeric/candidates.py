"""Among many nodes, the few that are worth a place in each one's regressions."""

from collections.abc import Sequence

import numpy as np

from prequent.encoding.design import lag_name
from prequent.network.compiled import Flags
from prequent.structure.numeric.terms import Terms

CANDIDATES = 32


def candidates(terms: Terms, names: Sequence[str], nodes: Sequence[int]) -> Flags:
    """Children by parents. Each of `nodes` keeps its previous value and those most like it.

    A number's step from its previous value counts too, since a slow one hides its faint parents.
    """
    places = {name: node for node, name in enumerate(names)}
    lags = {node: places.get(lag_name(names[node]), node) for node in nodes}
    children = np.array(sorted(lags.keys() - {lag for node, lag in lags.items() if lag != node}))
    widths, is_number = terms.main_widths[children], terms.is_number[children]
    numbers = children[is_number].tolist()
    levels = terms.values[terms.firsts[numbers]]
    lasts = terms.values[terms.firsts[[lags[node] for node in numbers]]]
    slopes = (levels * lasts).sum(axis=1) / np.maximum(np.square(lasts).sum(axis=1), 1e-12)
    probes = terms.values[terms.of(children, terms.main_widths)]
    found = terms.likeness(np.concatenate([probes, levels - slopes[:, None] * lasts]))
    likeness = np.maximum.reduceat(found[: len(probes)], widths.cumsum() - widths)
    likeness[is_number] = np.maximum(likeness[is_number], found[len(probes) :])
    allowed = np.ones((len(names), len(names)), np.bool_)
    allowed[children] = likeness >= np.partition(likeness, -CANDIDATES)[:, [-CANDIDATES]]
    allowed[children] &= likeness > 0
    allowed[children, [lags[node] for node in children.tolist()]] = True
    return allowed
