"""Results that are held as columns, and can be read by name or row by row."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from prequent_client.errors import NotFoundError

_ROWS_AT_ONCE = 4_096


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
