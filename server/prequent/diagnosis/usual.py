"""The numbers' regressions on the rows before a change, which every look at it shares."""

from collections.abc import Set

import numpy as np

from prequent.diagnosis.windows import Windows
from prequent.encoding.design import Design
from prequent.encoding.recent import Rows
from prequent.mechanisms.regression.fit import NO_TERM, RELATION, Fit
from prequent.mechanisms.regression.fitting import fit_columns, fit_rows
from prequent.mechanisms.regression.links import Links
from prequent.network.compiled import Flags, Floats, Integers

_MOST_ROWS = 2_048
_MOST_KEPT, _MOST_REFITS = 2, 8


class Usual:
    """Nothing that it gives may be changed."""

    def __init__(self, design: Design, rows: Rows, is_usual: Flags, unused: Set[int]) -> None:
        """The categories that are `unused` give no offsets."""
        self.rows, self._design, self._is_usual, self._unused = rows, design, is_usual, unused
        self._links = Links.of(design)
        for nodes in self._links.groupings if unused else ():
            kept = [node for node in nodes.tolist() if node not in unused]
            nodes[:] = kept + [NO_TERM] * (len(nodes) - len(kept))
        self.fit = Fit.empty(len(is_usual))
        self.pasts = fit_rows(self.fit, rows, is_usual, self._links)
        self._refits: dict[tuple[bytes, bytes], Fit] = {}
        self._strays: dict[int, float] = {}

    def is_of(self, design: Design, rows: Rows, is_usual: Flags, unused: Set[int]) -> bool:
        pairs = zip([is_usual, *rows.arrays], [self._is_usual, *self.rows.arrays], strict=True)
        is_alike = design is self._design and unused == self._unused
        return is_alike and all(new.tobytes() == old.tobytes() for new, old in pairs)

    def refitted(self, columns: Integers, is_given: Flags) -> Fit:
        """With these columns resting only on some others."""
        key = columns.tobytes(), is_given.tobytes()
        if (fit := self._refits.get(key)) is None:
            fit = Fit._make(part.copy() for part in self.fit)
            links = self._links._replace(may_use=self._links.may_use & is_given)
            fit_columns(fit, columns, self.rows, self._is_usual, links)
            if len(self._refits) < _MOST_REFITS:
                self._refits[key] = fit
        return fit

    def terms(self, column: int) -> list[int]:
        """The other columns in its regression."""
        return [t for t in self.fit.terms[column, RELATION].tolist() if 0 <= t < len(self.fit.rows)]

    def least_stray(self, column: int) -> float:
        """Any sum of its terms misses some row by at least this much."""
        if column not in self._strays:
            errors = errors_of_sum(self.rows.numbers[[column, *self.terms(column)]])
            self._strays[column] = float(np.sqrt(errors @ errors / max(len(errors), 1)))
        return self._strays[column]


def errors_of_sum(numbers: Floats) -> Floats:
    """Of the first column against the best sum of the others, in the rows that have them all."""
    numbers = numbers[:, np.isfinite(numbers).all(axis=0)]
    own, terms = numbers[0], numbers[1:]
    return np.asarray(own - np.linalg.lstsq(terms.T, own, rcond=None)[0] @ terms)


class Fits:
    """The latest few. They only save work, so they are no part of a model's state."""

    def __init__(self) -> None:
        self._latest: tuple[Usual, ...] = ()

    def of(self, windows: Windows, unused: Set[int] = frozenset()) -> Usual:
        design, start = windows.design, max(windows.split - _MOST_ROWS, 0)
        rows = windows.rows.picked(slice(start, windows.split))
        given = design, rows, windows.is_usual[design.number_nodes, start:], unused
        usual = next((each for each in self._latest if each.is_of(*given)), None) or Usual(*given)
        self._latest = (usual, *(each for each in self._latest if each is not usual))[:_MOST_KEPT]
        return usual
