"""What queries on many rows return: NumPy arrays, which can also be read row by row."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prequent_client.errors import NotFoundError, PrequentError
from prequent_client.results import BadRow, Floats
from prequent_client.v1 import queries_pb2
from prequent_client.wire import STATE_CODE, get_doubles

_ROWS_AT_ONCE = 4_096


@dataclass(frozen=True, eq=False, repr=False)
class Posteriors:
    """`result[row]` has each blank cell's distribution; `result[node]` is rows by states."""

    states: dict[str, list[str]]
    probabilities: dict[str, Floats]
    """An observed cell has 1 on its own state. A row that was set aside has NaN."""
    blank: dict[str, NDArray[np.bool_]]
    bad_rows: list[BadRow]
    """Up to 20 of the rows set aside from each batch."""

    @classmethod
    def of(cls, batches: Sequence[Sequence[queries_pb2.PosteriorsResponse]]) -> "Posteriors":
        names = [node.name for node in batches[0][0].nodes]
        parts: dict[str, list[tuple[list[str], Floats]]] = {name: [] for name in names}
        for pages in batches:
            nodes = pages[0].nodes
            if [node.name for node in nodes] != names:
                raise PrequentError("the model's columns changed during the call; ask again")
            stops = np.cumsum([len(node.states) for node in nodes])
            whole = doubles_of(pages, "probabilities").reshape(-1, stops[-1])
            for node, own in zip(nodes, np.split(whole, stops[:-1], axis=1), strict=True):
                parts[node.name].append((node.states[:], own))
        joined = {name: _joined(own) for name, own in parts.items()}
        blank = np.frombuffer(b"".join(p.blank for pages in batches for p in pages), np.bool_)
        return cls(
            {name: states for name, (states, _) in joined.items()},
            {name: chances for name, (_, chances) in joined.items()},
            dict(zip(names, blank.reshape(-1, len(names)).T, strict=True)),
            bad_rows_of(batches),
        )

    @property
    def is_set_aside(self) -> NDArray[np.bool_]:
        return np.asarray(np.isnan(next(iter(self.probabilities.values()))[:, 0]))

    def __len__(self) -> int:
        return len(next(iter(self.blank.values())))

    def __getitem__(self, key: int | slice | str) -> Any:
        if isinstance(key, str):
            return column_named(self.probabilities, key)
        if isinstance(key, slice):
            return [self[row] for row in range(len(self))[key]]
        return {
            name: dict(zip(states, self.probabilities[name][key].tolist(), strict=True))
            for name, states in self.states.items()
            if self.blank[name][key]
        }

    def __iter__(self) -> Iterator[dict[str, dict[str, float]]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<Posteriors of {len(self.states):,} nodes in {len(self):,} rows>"


@dataclass(frozen=True, eq=False)
class Prediction:
    """`result[row]` is that row's probability for each class."""

    states: NDArray[np.object_]
    """Each row's likeliest state, or its least costly decision. None if it was set aside."""
    probabilities: Floats
    """Rows by `classes`."""
    classes: list[str]
    """The target's states."""
    expected_costs: Floats | None
    """Of each row's decision, where costs were given."""
    bad_rows: list[BadRow]

    @classmethod
    def of(
        cls, batches: Sequence[Sequence[queries_pb2.PredictResponse]], has_costs: bool
    ) -> "Prediction":
        parts, decisions = [], []
        for pages in batches:
            states = pages[0].target.states[:]
            parts.append((states, doubles_of(pages, "probabilities").reshape(-1, len(states))))
            codes = np.frombuffer(b"".join(page.decisions for page in pages), STATE_CODE)
            decisions.append(np.array([*states, None], object)[codes])
        classes, chances = _joined(parts)
        every_page = [page for pages in batches for page in pages]
        costs = doubles_of(every_page, "expected_costs") if has_costs else None
        return cls(np.concatenate(decisions), chances, classes, costs, bad_rows_of(batches))

    @property
    def is_set_aside(self) -> NDArray[np.bool_]:
        return np.asarray(np.isnan(self.probabilities[:, 0]))

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, row: int) -> dict[str, float]:
        return dict(zip(self.classes, self.probabilities[row].tolist(), strict=True))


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


@dataclass(frozen=True, eq=False, repr=False)
class Sample(ByRow):
    """Rows for `observe` or a data frame. `sample[row]` is a dict, and `sample[node]` an array."""

    states: dict[str, list[str]]
    codes: dict[str, NDArray[np.int16]]
    """Each row's position among the node's `states`."""
    values: dict[str, NDArray[Any]]
    """What a cell holds for each state: its name, or in a binned column a number inside the bin."""
    weights: Floats | None
    """From likelihood weighting only. Such rows follow the evidence only when so weighted."""
    seed: int
    caution: str

    @classmethod
    def of(cls, pages: Sequence[queries_pb2.SampleResponse], seed: int) -> "Sample":
        nodes = pages[0].nodes
        codes = np.hstack(
            [np.frombuffer(p.codes, STATE_CODE).reshape(len(nodes), -1) for p in pages]
        )
        return cls(
            {node.name: node.states[:] for node in nodes},
            {node.name: own for node, own in zip(nodes, codes, strict=True)},
            {
                n.name: np.array(n.numbers[:]) if n.numbers else np.array(n.states[:], object)
                for n in nodes
            },
            doubles_of(pages, "weights") if pages[0].weights else None,
            seed,
            pages[0].caution,
        )

    def to_arrow(self) -> Any:
        import pyarrow as pa

        return pa.table(
            {
                name: pa.DictionaryArray.from_arrays(self.codes[name], self.states[name])
                if values.dtype == object
                else self[name]
                for name, values in self.values.items()
            }
        )

    def to_pandas(self) -> Any:
        """A frame of categorical columns and numbers, made with no loop over the rows."""
        return self.to_arrow().to_pandas()

    def __len__(self) -> int:
        return len(next(iter(self.codes.values())))

    def _column(self, name: str) -> NDArray[Any]:
        return np.take(column_named(self.values, name), self.codes[name])

    def _records(self, rows: slice) -> Iterator[dict[str, Any]]:
        columns = (own[self.codes[name][rows]].tolist() for name, own in self.values.items())
        return (dict(zip(self.values, row, strict=True)) for row in zip(*columns, strict=True))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Sample)
            and self.states == other.states
            and all(np.array_equal(own, other.codes[name]) for name, own in self.codes.items())
            and np.array_equal(np.asarray(self.weights), np.asarray(other.weights))
        )

    def __repr__(self) -> str:
        return f"<Sample of {len(self):,} rows by {len(self.codes):,} columns, seed {self.seed}>"


def column_named(columns: dict[str, NDArray[Any]], name: str) -> NDArray[Any]:
    if name not in columns:
        raise NotFoundError(f"the result has no node {name!r}")
    return columns[name]


def doubles_of(pages: Sequence[Any], field: str) -> Floats:
    return np.concatenate([get_doubles(page, field) for page in pages])


def bad_rows_of(batches: Sequence[Sequence[Any]]) -> list[BadRow]:
    return [BadRow(bad.index, bad.reason) for own in batches for p in own for bad in p.bad_rows]


def _joined(parts: Sequence[tuple[list[str], Floats]]) -> tuple[list[str], Floats]:
    """One node's answers from several batches, between which it may have gained states."""
    if len(parts) == 1:
        return parts[0]
    states = list(dict.fromkeys(state for own, _ in reversed(parts) for state in own))
    place = {state: column for column, state in enumerate(states)}
    whole, start = np.zeros((sum(len(chances) for _, chances in parts), len(states))), 0
    for own, chances in parts:
        whole[start : start + len(chances), [place[state] for state in own]] = chances
        start += len(chances)
    whole[np.isnan(whole).any(axis=1)] = np.nan
    return states, whole
