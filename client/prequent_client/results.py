"""What the results of several calls are made of."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prequent_client.errors import NotFoundError
from prequent_client.v1 import models_pb2
from prequent_client.wire import STATE_CODE, get_doubles

Floats = NDArray[np.float64]
Edge = tuple[str, str]

_ROWS_AT_ONCE = 4_096


@dataclass(frozen=True)
class BadRow:
    index: int
    reason: str


class ByRow(ABC):
    """Columns that can also be read as a list of dicts, or by any library that takes Arrow."""

    @abstractmethod
    def to_arrow(self) -> Any: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _column(self, name: str) -> NDArray[Any]: ...

    @abstractmethod
    def _records(self, rows: slice) -> Iterator[dict[str, Any]]: ...

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __getitem__(self, key: int | slice | str) -> Any:
        if isinstance(key, str):
            return self._column(key)
        if isinstance(key, slice):
            return list(self._records(key))
        row = range(len(self))[key]
        return next(self._records(slice(row, row + 1)))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for start in range(0, len(self), _ROWS_AT_ONCE):
            yield from self._records(slice(start, start + _ROWS_AT_ONCE))


def column_named(columns: dict[str, NDArray[Any]], name: str) -> NDArray[Any]:
    if name not in columns:
        raise NotFoundError(f"the result has no node {name!r}")
    return columns[name]


def doubles_of(pages: Sequence[Any], field: str) -> Floats:
    return np.concatenate([get_doubles(page, field) for page in pages])


def codes_of(pages: Sequence[Any], field: str) -> NDArray[np.int16]:
    return np.frombuffer(b"".join(getattr(page, field) for page in pages), STATE_CODE)


def bad_rows_of(*batches: Sequence[Any]) -> list[BadRow]:
    return [BadRow(bad.index, bad.reason) for own in batches for p in own for bad in p.bad_rows]


def edges_of(given: Iterable[models_pb2.Edge]) -> list[Edge]:
    return [(edge.parent, edge.child) for edge in given]
