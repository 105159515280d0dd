"""Straight lines between the numbers, each on a scale that suits it."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from prequent.mechanisms.regression.features import Quantiles, choose_scales
from prequent.mechanisms.regression.fit import MOST_TERMS, Fit
from prequent.network.compiled import Floats

_EXTREME_SHARE = 0.005
_ROUNDING = 1e-9


class Lines:
    """Slopes are fitted within each side, so two columns that only moved together get none."""

    def __init__(self, numbers: Mapping[int, Floats], samples: Sequence[slice]) -> None:
        """`samples` are some rows of each side."""
        self._places = {node: place for place, node in enumerate(numbers)}
        self.scaled = {node: on_scale(values, samples[0]) for node, values in numbers.items()}
        parts = [
            np.array([fenced(values[rows]) for values in self.scaled.values()]) for rows in samples
        ]
        self._products = np.asarray(sum(part @ part.T for part in parts))
        self._rows = sum(part.shape[-1] for part in parts)

    def slopes(self, node: int, candidates: Collection[int]) -> dict[int, float]:
        others = sorted(self._places.keys() & candidates)
        places = [self._places[each] for each in (node, *others)]
        terms, slopes = sparse_fit(self._products[np.ix_(places, places)], 0, self._rows)
        return {others[term - 1]: slope for term, slope in zip(terms, slopes.tolist(), strict=True)}

    def forecast(self, slopes: Mapping[int, float]) -> Floats:
        """NaN where a term is blank."""
        return np.asarray(sum(slope * self.scaled[term] for term, slope in slopes.items()))


def on_scale(numbers: Floats, usual: slice) -> Floats:
    """Around the middle of its usual rows. A skewed column's logarithm, as in a model."""
    sample, fit = numbers[None, usual], Fit.empty(1)
    quantiles = Quantiles.of(sample, ~np.isnan(sample))
    choose_scales(fit, quantiles)
    if unit := fit.unit[0]:
        return np.asarray(np.copysign(np.log1p(np.abs(numbers) / unit), numbers) - fit.centre[0])
    # In a unit in which squares stay finite.
    return np.asarray((numbers - fit.centre[0]) / (np.nanmax(np.abs(numbers), initial=0.0) or 1.0))


def fenced(values: Floats) -> Floats:
    """Centred, with the most extreme drawn in. A blank is at the centre."""
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return np.zeros(len(values))
    extreme = int(_EXTREME_SHARE * len(known))
    values = values.clip(known[extreme], known[-1 - extreme])
    varies = known[extreme] < known[-1 - extreme]
    return np.asarray(np.nan_to_num(values - np.nanmean(values)) * varies)


def sparse_fit(products: Floats, target: int, rows: int) -> tuple[list[int], Floats]:
    """Terms and their slopes. Each term explains most of what is left, while BIC improves."""
    terms: list[int] = []
    shared, sizes = products[target].copy(), products.diagonal().copy()
    directions = np.zeros((0, len(products)))
    while len(terms) < min(MOST_TERMS, rows // 4):
        is_free = sizes > _ROUNDING * products.diagonal()
        if not is_free[target]:
            break
        gains = np.divide(shared**2, sizes, out=np.zeros(len(sizes)), where=is_free)
        gains[target] = 0.0
        best = int(gains.argmax())
        if gains[best] <= sizes[target] * math.log(rows) / rows:
            break
        terms.append(best)
        direction = (products[best] - directions[:, best] @ directions) / math.sqrt(sizes[best])
        directions = np.vstack([directions, direction])
        shared -= direction[target] * direction
        sizes -= direction**2
    return terms, np.asarray(np.linalg.solve(directions[:, terms], directions[:, target]), float)
