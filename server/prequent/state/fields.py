"""The three kinds of stored field. Each says where its value lives, and what the value may be."""

from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import Annotated, Any

import numpy as np
import pydantic
from numpy.typing import NDArray

from prequent.errors import InvalidInput, quoted
from prequent.state import stored

MOST_ROWS = 2**52
"""Row numbers are also kept as floats."""
MOST_COUNT = 1e40
LARGEST = 1e200
"""Above any count times its gain, and far enough from overflow."""
Count = Annotated[int, pydantic.Field(ge=0, le=MOST_ROWS)]
Number = Annotated[float, pydantic.Field(ge=-LARGEST, le=LARGEST)]


def require(holds: bool | np.bool_, problem: str) -> None:
    if not holds:
        raise InvalidInput(problem)


class Seen(Enum):
    """As a bound: the number of rows that the model has seen."""

    ROWS = auto()


class Follows(Enum):
    """What must stay the same in a new design, for a column's row of an array to carry over."""

    FAMILY = auto()
    """Its parents and all their states. It was learned, so a rollback takes it back."""
    CODER = auto()
    """The meaning of its values. It is an account of the stream, which a rollback leaves alone."""
    NAME = auto()
    """Only its name. This too is an account."""


@dataclass(frozen=True)
class _Numbers:
    _: KW_ONLY
    low: float | NDArray[Any] = 0
    high: float | NDArray[Any] | Seen = LARGEST
    marker: float | None = None
    """A value that may stand outside the bounds, such as NaN for "none yet"."""

    def check_bounds(self, label: str, values: NDArray[Any], rows: int) -> None:
        high = rows if isinstance(self.high, Seen) else self.high
        strays = values[~((values >= self.low) & (values <= high))]
        if self.marker is not None:
            strays = strays[~np.isclose(strays, self.marker, rtol=0, atol=0, equal_nan=True)]
        if strays.size:
            raise InvalidInput(
                f"the array {quoted(label)} holds {strays[0]}, which is out of range"
            )


@dataclass(frozen=True)
class Array(_Numbers):
    """`array[index]`, whose shape follows from the design. The index hides a kernel's packing."""

    array: NDArray[Any]
    index: Any = ...
    follows: Follows | None = None
    """Set only if the first axis runs over the columns."""

    def read(self) -> NDArray[Any]:
        return np.asarray(self.array[self.index])

    def write(self, label: str, values: Any, lengths: dict[str, int]) -> None:
        present = self.read()
        _check_shape(label, values, present.dtype, present.shape)
        self.array[self.index] = values


@dataclass(frozen=True)
class Growing(_Numbers):
    """An attribute that holds an array whose shape follows from the rows."""

    owner: object
    attribute: str
    shape: tuple[int | str, ...]
    """A name stands for any length, which is the same throughout a component."""

    def read(self) -> NDArray[Any]:
        return np.asarray(getattr(self.owner, self.attribute))

    def write(self, label: str, values: Any, lengths: dict[str, int]) -> None:
        for axis, found in zip(self.shape, np.shape(values), strict=False):
            if isinstance(axis, str):
                lengths.setdefault(axis, found)
        shape = tuple(
            lengths.get(axis, 0) if isinstance(axis, str) else axis for axis in self.shape
        )
        _check_shape(label, values, self.read().dtype, shape)
        setattr(self.owner, self.attribute, np.array(values, order="C"))


@dataclass(frozen=True)
class Value:
    """An attribute that is stored as JSON. Its type gives its bounds."""

    owner: object
    attribute: str
    kind: Any

    def read(self) -> Any:
        return stored.to_json(getattr(self.owner, self.attribute))

    def write(self, label: str, value: Any, lengths: dict[str, int]) -> None:
        require(not isinstance(value, np.ndarray), f"{quoted(label)} must not be an array")
        setattr(self.owner, self.attribute, stored.from_json(self.kind, value, label))


Field = Array | Growing | Value


def _check_shape(label: str, values: Any, dtype: np.dtype[Any], shape: tuple[int, ...]) -> None:
    require(isinstance(values, np.ndarray), f"{quoted(label)} must be an array")
    require(
        (values.dtype, values.shape) == (dtype, shape),
        f"the array {quoted(label)} is {values.dtype} {values.shape}, "
        f"but its model calls for {dtype} {shape}",
    )
