"""Rows drawn from a model."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from prequent_client.calls.arguments import building
from prequent_client.calls.operations import Operation, resource
from prequent_client.calls.queries import Known, Values, given_of
from prequent_client.calls.results import Floats, doubles_of
from prequent_client.rows.by_row import ByRow, column_named
from prequent_client.transport.wire import STATE_CODE
from prequent_client.v1 import queries_pb2


class SampleOptions(Known, total=False):
    evidence: Values
    method: str | None
    seed: int | None
    burn_in: int | None
    thinning: int | None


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
    recent_rows: int
    """Above 0, the context that was not given is as in so many latest rows."""

    @classmethod
    def of(cls, pages: Sequence[queries_pb2.SampleResponse], seed: int) -> "Sample":
        nodes = pages[0].nodes
        codes = np.hstack(
            [np.frombuffer(p.codes, STATE_CODE).reshape(len(nodes), -1) for p in pages]
        )
        return cls(
            {node.name: node.states[:] for node in nodes},
            {node.name: node_codes for node, node_codes in zip(nodes, codes, strict=True)},
            {
                n.name: np.array(n.numbers[:]) if n.numbers else np.array(n.states[:], object)
                for n in nodes
            },
            doubles_of(pages, "weights") if pages[0].weights else None,
            seed,
            pages[0].caution,
            pages[0].recent_rows,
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
        columns = (labels[self.codes[name][rows]].tolist() for name, labels in self.values.items())
        return (dict(zip(self.values, row, strict=True)) for row in zip(*columns, strict=True))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Sample)
            and self.states == other.states
            and all(np.array_equal(codes, other.codes[name]) for name, codes in self.codes.items())
            and np.array_equal(np.asarray(self.weights), np.asarray(other.weights))
        )

    def __repr__(self) -> str:
        return f"<Sample of {len(self):,} rows by {len(self.codes):,} columns, seed {self.seed}>"


def sample(model: str, /, rows: int, **options: Unpack[SampleOptions]) -> Operation[Sample]:
    """Rows drawn from the model. Without a `seed`, each call gives other rows.

    For unlikely `evidence`, use `method="likelihood_weighting"` and keep `.weights` with the rows,
    or `method="gibbs"`, whose neighbouring rows are correlated. A binned column holds one number
    for each bin, and context has no column.
    """
    seed = options.get("seed")
    with building("sample", options, SampleOptions):
        request = queries_pb2.SampleRequest(
            model=resource(model),
            rows=rows,
            given=given_of(options.get("evidence"), options),
            method=options.get("method"),
            seed=secrets.randbits(32) if seed is None else seed,
            burn_in=options.get("burn_in"),
            thinning=options.get("thinning"),
        )
    return Sample.of((yield "Sample", request), request.seed)
