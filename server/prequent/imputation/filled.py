"""What an imputer is, and the sheet on which it writes its answer."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from prequent.imputation.background import Background
from prequent.imputation.cells import Gaps, Rule
from prequent.network.compiled import Codes, Flags, Floats, Integers

_STATE, _PLACE_IN_BIN = 2**32, 2**32 + 1  # purposes of uniforms that no plugin is likely to use


class Filled:
    """A copy of the rows, to be filled by `choose` or `put`."""

    def __init__(self, gaps: Gaps) -> None:
        self.gaps, self.blanks = gaps, gaps.blanks()
        self.codes: Codes = gaps.codes.copy()
        self.numbers = {node: values.copy() for node, values in gaps.numbers.items()}
        self.probabilities: Floats = np.full(gaps.codes.shape, np.nan)
        """What the method gives to each filled cell's state."""
        self.refusals: dict[int, str] = {}
        self._draws = Counter[int]()

    def allowed(self, node: int) -> Flags:
        """For each of the node's blanks, the states that break no rule, given the row so far."""
        rows = self.blanks[node]
        is_allowed = np.ones((len(rows), self.gaps.sizes[node]), np.bool_)
        for rule in self.gaps.rules:
            if node in rule:
                others = {other: states for other, states in rule.items() if other != node}
                is_allowed[matches(others, self.codes, rows)] &= ~rule[node]
        return is_allowed

    def choose(
        self, node: int, chances: ArrayLike, *, draw: bool = False, numbers: ArrayLike | None = None
    ) -> None:
        """Fill the node's blanks from `chances`, which are blanks by states, or just states.

        They need not sum to 1, and what is ruled out is dropped. Without `draw`, a category gets
        its likeliest state and a number its median. `numbers` take the place of that choice
        wherever they are allowed and not NaN.
        """
        rows, is_allowed = self.blanks[node], self.allowed(node)
        given = np.asarray(chances, np.float64)
        if given.shape not in (is_allowed.shape, is_allowed.shape[1:]):
            raise ValueError(f"the chances have the shape {given.shape}, not {is_allowed.shape}")
        if not (np.isfinite(given) & (given >= 0)).all():
            raise ValueError("the chances hold NaN, an infinity or a negative number")
        if (is_stuck := ~is_allowed.any(axis=1)).any():
            self.refuse(rows[is_stuck], "`rule_out` leaves no value for one of its blanks")
            is_allowed[is_stuck] = True
        masses = given * is_allowed
        masses += is_allowed & ~masses.any(axis=1, keepdims=True)
        each, sums, scale = np.arange(len(rows)), masses.cumsum(axis=1), self.gaps.scales.get(node)
        self._draws[node] += draw
        shares = self.gaps.uniforms(_STATE, node, self._draws[node])[rows] if draw else 0.5
        point = shares * sums[:, -1]
        states = (sums > point[:, None]).argmax(axis=1) if draw or scale else masses.argmax(axis=1)
        values = None
        if scale:
            in_bin = 1 - (sums[each, states] - point) / masses[each, states]
            values = scale.numbers_in(states, in_bin.clip(0, 1))
            if numbers is not None:
                proposed = np.broadcast_to(np.asarray(numbers, np.float64), len(rows))
                is_taken = np.isfinite(proposed) & is_allowed[each, scale.states_of(proposed)]
                values = np.where(is_taken, proposed, values)
                states = scale.states_of(values)
        self.put(node, states, masses[each, states] / sums[:, -1], values)

    def put(
        self, node: int, states: ArrayLike, probabilities: ArrayLike, numbers: Floats | None = None
    ) -> None:
        """Fill the node's blanks with these states. A number defaults to its bin's median."""
        rows = self.blanks[node]
        self.codes[node, rows], self.probabilities[node, rows] = states, probabilities
        if scale := self.gaps.scales.get(node):
            values = scale.numbers_in(self.codes[node, rows]) if numbers is None else numbers
            self.numbers[node][rows] = values

    def put_drawn(self, node: int, states: ArrayLike, probabilities: ArrayLike) -> None:
        """As `put`, but a number is drawn from those that were seen in its bin."""
        numbers = None
        if scale := self.gaps.scales.get(node):
            shares = self.gaps.uniforms(_PLACE_IN_BIN, node)[self.blanks[node]]
            numbers = scale.numbers_in(states, shares)
        self.put(node, states, probabilities, numbers)

    def refuse(self, rows: ArrayLike, reason: str) -> None:
        """Say that these rows cannot be filled. Whatever is written in them is then dropped."""
        self.refusals = dict.fromkeys(np.ravel(rows).tolist(), reason) | self.refusals


def matches(rule: Rule, codes: Codes, rows: Integers) -> Flags:
    """Whether each row has every node of the rule in one of its states. A blank is in none."""
    is_match = np.ones(len(rows), np.bool_)
    for node, states in rule.items():
        is_match &= np.append(states, False)[codes[node, rows]]
    return is_match


Fill = Callable[[Gaps], Filled]


class Imputer(ABC):
    """Fills blank cells. A row's answer must not depend on which other rows come with it."""

    reads_rows: ClassVar[bool] = True
    """False if it needs only the network, and so works on a model that retains no rows."""
    draws_parameters: ClassVar[bool] = False
    """True if `fit` draws its own parameters. Multiple imputation then perturbs nothing for it."""

    @property
    def is_random(self) -> bool:
        """Whether it draws values, as multiple imputation needs, and does not pick the best."""
        return False

    @abstractmethod
    def fit(self, known: Background) -> Fill:
        """Learn what is needed, and give the function that fills a page of rows."""
