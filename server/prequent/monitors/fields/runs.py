"""Each column's runs of blanks. One that is far longer than any before means that it has gone."""

import numpy as np

from prequent.network.compiled import Flags, Integers, kernel
from prequent.state.component import Component
from prequent.state.fields import Field, Growing, Seen, Value, require

VALUES, BLANKS, RUN, LONGEST, TIMES = range(5)
"""A column's state. `BLANKS` came before its present run. `TIMES` is how often it has gone."""
SHORTEST_RUN = 20
_TIMES_LONGEST = 3
"""Where blanks are independent, so long a run comes about once in n**3 rows."""
_FEWEST_VALUES = 50
_HABIT = 3
"""A column that has gone and come back so often does so by habit. Only its rate is watched."""


class Runs(Component):
    def __init__(self) -> None:
        self.names: tuple[str, ...] = ()
        self.state: Integers = np.zeros((0, 5), np.int64)

    def fields(self) -> dict[str, Field]:
        return {
            "names": Value(self, "names", tuple[str, ...]),
            "state": Growing(self, "state", ("columns", 5), high=Seen.ROWS),
        }

    def validate(self, rows: int) -> None:
        require(len(self.names) == len(self.state), "its runs of blanks do not fit its columns")

    def keep_to(self, names: tuple[str, ...]) -> None:
        if names != self.names:
            old, new = dict(zip(self.names, self.state, strict=True)), np.zeros(5, np.int64)
            self.names, self.state = names, np.array([old.get(name, new) for name in names])

    @property
    def is_in_run(self) -> bool:
        return bool(self.state[:, RUN].any())

    def usual(self, node: int) -> float:
        """Its share of blanks."""
        values, blanks = self.state[node, [VALUES, BLANKS]].tolist()
        return float(blanks / max(values + blanks, 1))

    def rows_until_gone(self, is_blank: Flags) -> int:
        """How many of the rows it takes for some column to have gone, or else all."""
        none = np.zeros(len(self.state), np.bool_)
        return int(_advance(self.state.copy(), is_blank, np.zeros_like(is_blank), none))

    def length(self, node: int) -> int:
        """Of its present run."""
        return int(self.state[node, RUN])

    def take_whole(self, rows: int) -> None:
        """Rows with no blank, while no column is in a run."""
        self.state[:, VALUES] += rows

    def take(self, is_blank: Flags, away: list[int]) -> tuple[Flags, list[int]]:
        """The blanks that lie beyond the longest run, and the columns gone with the last row.

        The columns that are `away` have gone already. They learn nothing, and each blank is beyond.
        """
        beyond, has_gone = np.zeros_like(is_blank), np.zeros(len(self.state), np.bool_)
        held = self.state[away]
        _advance(self.state, is_blank, beyond, has_gone)
        self.state[away], beyond[away], has_gone[away] = held, is_blank[away], False
        return beyond, np.flatnonzero(has_gone).tolist()

    def learn(self, nodes: list[int], is_blank: Flags) -> None:
        """Take earlier rows of some columns."""
        state, none = self.state[nodes], np.zeros(0, np.bool_)
        is_blank = np.ascontiguousarray(is_blank[nodes])
        _advance(state, is_blank, np.zeros_like(is_blank), none)
        self.state[nodes] = state

    def excuse(self, node: int) -> None:
        """Its present run is a fault, and so is not to become usual."""
        self.state[node, TIMES] += 1
        self.state[node, RUN] = 0

    def is_habit(self, node: int) -> bool:
        return bool(self.state[node, TIMES] >= _HABIT)


@kernel
def _advance(state: Integers, is_blank: Flags, beyond: Flags, has_gone: Flags) -> int:
    """Returns the rows up to the first with which a column has gone. `has_gone` may be empty."""
    rows = stop = is_blank.shape[1]
    for node in range(len(state)):
        values, blanks, run, longest = state[node, :TIMES]
        for row in range(rows):
            if not is_blank[node, row]:
                values, blanks, longest, run = values + 1, blanks + run, max(longest, run), 0
            elif values:  # a column begins with its first value
                run += 1
                beyond[node, row] = run > longest and values >= _FEWEST_VALUES
                if beyond[node, row] and run == max(_TIMES_LONGEST * longest, SHORTEST_RUN):
                    stop = min(stop, row + 1)
                    if len(has_gone):
                        has_gone[node] = row + 1 == rows
        state[node, VALUES], state[node, BLANKS] = values, blanks
        state[node, RUN], state[node, LONGEST] = run, longest
    return int(stop)
