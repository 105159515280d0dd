"""What a detector implements, and the rows that it is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from prequent.errors import InvalidInput, quoted, suggestion
from prequent.network.cells import BLANK, SET, STATE_BITS
from prequent.network.compiled import Codes, Floats, Integers
from prequent.plugin.beliefs import Beliefs

MOST_HISTORY = 1_000


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows in the order in which they came. Arrays are rows by columns, and read-only.

    Surprises are in nats. They are 0 for a cell that is blank, or was set by an intervention.
    """

    _marked: Codes
    numbers: Floats
    """The raw values of `number_columns`, with NaN for a blank. None is infinite."""
    number_columns: tuple[int, ...]
    keys: Integers
    """For a detector that `groups_rows`: a number that stands for each row's key, 0 for a blank."""
    _judges: Sequence[Beliefs]
    _judge_of: Integers
    """Which beliefs judge each row. A reference row gets those that never learned it."""

    @classmethod
    def of(
        cls,
        beliefs: Beliefs,
        codes: Codes,
        numbers: Floats,
        number_columns: Sequence[int],
        keys: Integers | None = None,
    ) -> "Observations":
        """Without `keys`, all the rows have the same one."""
        keys = np.ones(len(codes), np.int64) if keys is None else keys
        judge_of = np.zeros(len(codes), np.int64)
        return cls(codes, numbers, tuple(number_columns), keys, [beliefs], judge_of)

    def __post_init__(self) -> None:
        _read_only(self.numbers)
        _read_only(self.keys)

    def __len__(self) -> int:
        return len(self._marked)

    @property
    def names(self) -> tuple[str, ...]:
        return self._judges[0].graph.names

    @property
    def sizes(self) -> tuple[int, ...]:
        """How many states each column has. A number's states are its bins."""
        return self._judges[0].graph.sizes

    def states(self, column: int) -> Sequence[str]:
        return self._judges[0].graph.variables[column].states

    def column(self, name: str, option: str) -> int:
        """The position of the column that an option names."""
        if name not in self.names:
            hint = suggestion(name, self.names)
            raise InvalidInput(f"`{option}` names no column of the model: {quoted(name)}{hint}")
        return self.names.index(name)

    @cached_property
    def codes(self) -> Codes:
        """Each cell's state, and -1 for a blank."""
        return _read_only(np.where(self._marked < 0, BLANK, self._marked & STATE_BITS))

    @cached_property
    def is_set(self) -> NDArray[np.bool_]:
        return _read_only(self._marked >= SET)

    @cached_property
    def surprise(self) -> Floats:
        """-ln P(the row's observed cells), one for each row."""
        return self._judged(Beliefs.surprise, (len(self),))

    @cached_property
    def marginal_surprise(self) -> Floats:
        """-ln P(cell), knowing nothing else of its row."""
        return self._judged(Beliefs.marginal_surprise, self._marked.shape)

    @cached_property
    def conditional_surprise(self) -> Floats:
        """-ln P(cell | the row's other observed cells)."""
        return self._judged(Beliefs.conditional_surprise, self._marked.shape)

    def take(self, rows: slice | Integers) -> "Observations":
        return replace(
            self,
            _marked=self._marked[rows],
            numbers=self.numbers[rows],
            keys=self.keys[rows],
            _judge_of=self._judge_of[rows],
        )

    def held_out(self, folds: int) -> "Observations":
        """These rows, which the network has learned, each judged as if its fold had not been."""
        judges = self._judges[0].without_each([self._marked[f::folds] for f in range(folds)])
        return replace(self, _judges=judges, _judge_of=np.arange(len(self)) % folds)

    def _judged(self, judge: Callable[[Beliefs, Codes], Floats], shape: tuple[int, ...]) -> Floats:
        found = np.empty(shape)
        for number in np.unique(self._judge_of):
            in_fold = self._judge_of == number
            found[in_fold] = judge(self._judges[number], self._marked[in_fold])
        return _read_only(found)


class Detector(ABC):
    """Says how strange rows are. Higher is stranger; the server adds the tail probabilities."""

    most_rows: ClassVar[int] = 5_000
    """`fit` gets a random choice of at most so many rows."""
    holds_out: ClassVar[bool] = True
    """Whether tail probabilities must come from rows that `fit` did not see.

    False suits a detector that fits a few numbers at most. It then gets the whole reference.
    """
    seeks_clusters: ClassVar[bool] = False
    """True where strange means in a small, tight group, and not far from other rows."""
    groups_rows: ClassVar[bool] = False
    """True if its option `key` names the field from which `Observations.keys` come."""

    @property
    def history(self) -> int:
        """How many of the rows just before a row its score depends on, up to 1,000."""
        return 0

    def fit(self, usual: Observations, random: np.random.Generator) -> None:  # noqa: B027
        """Learn what is usual, from one row or more. All chance must come from `random`."""

    @abstractmethod
    def score(self, rows: Observations) -> Floats:
        """A finite number for each row. This must learn nothing."""

    def blame(self, rows: Observations) -> Floats | None:
        """Rows by columns: how much each cell adds to the strangeness. None if it cannot tell."""
        return None


class LabelSeeker(Detector):
    """Finds a rare class by asking a person for as few labels as it can."""

    @abstractmethod
    def suggest(self, rows: Observations, labelled: Collection[int]) -> Iterator[int]:
        """The rows to ask about, in turn, for as long as each proves to be of a common class."""
