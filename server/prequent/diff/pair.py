"""The two samples side by side, and what every step of a diff needs to know of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prequent.diff.evidence import sure_evidence
from prequent.diff.lines import Lines
from prequent.diff.strata import sides
from prequent.diff.variables import Form, Numeric, Variable
from prequent.diff.wander import Wander

_ROWS_FITTED = 12_000
"""Of each side, to find what a column rests on."""


@dataclass(frozen=True, eq=False)
class Pair:
    variables: Sequence[Variable]
    rows_before: int
    rows_after: int
    wander: Wander | None = None
    """Known if there is a time column."""

    @property
    def rows(self) -> int:
        return self.rows_before + self.rows_after

    @cached_property
    def sure(self) -> float:
        return sure_evidence(len(self.variables))

    @cached_property
    def side(self) -> Form:
        return sides(self.rows, self.rows_before)

    @cached_property
    def samples(self) -> tuple[slice, slice]:
        """The rows are in no order, so the first of each side are a fair sample."""
        after = slice(self.rows_before, self.rows_before + _ROWS_FITTED)
        return slice(min(self.rows_before, _ROWS_FITTED)), after

    def sampled(self, form: Form) -> Form:
        return Form(np.concatenate([form.codes[rows] for rows in self.samples]), form.size)

    @cached_property
    def forms(self) -> dict[tuple[int, bool], Form]:
        """Samples of each column in the forms that a parent may take, and whether each is fine."""
        forms = {}
        for node, variable in enumerate(self.variables):
            forms[node, False] = self.sampled(variable.coarse)
            if variable.slices is not variable.coarse:
                forms[node, True] = self.sampled(variable.fine)
        return forms

    @cached_property
    def lines(self) -> Lines:
        numbers = {n: v.numbers for n, v in enumerate(self.variables) if isinstance(v, Numeric)}
        return Lines(numbers, self.samples)
