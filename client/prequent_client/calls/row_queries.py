"""Questions about many rows. The answers are NumPy arrays, which can also be read row by row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prequent_client.calls.arguments import Nodes, building, node_names
from prequent_client.calls.operations import Bookmark, Operation, each_batch, resource
from prequent_client.calls.results import BadRow, Floats, bad_rows_of, codes_of, doubles_of
from prequent_client.errors import InvalidArgumentError, PrequentError
from prequent_client.rows import frames
from prequent_client.rows.by_row import column_named
from prequent_client.rows.chunks import Chunks
from prequent_client.rows.interventions import Do
from prequent_client.rows.values import label
from prequent_client.transport.wire import set_doubles
from prequent_client.v1 import queries_pb2

Costs = ArrayLike | Mapping[Any, Mapping[Any, float]] | None
"""True states by decisions: a matrix in the order of the states, or a dict of dicts."""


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
            for node, node_chances in zip(nodes, np.split(whole, stops[:-1], axis=1), strict=True):
                parts[node.name].append((node.states[:], node_chances))
        joined = {name: _joined(node_parts) for name, node_parts in parts.items()}
        blank = np.frombuffer(b"".join(p.blank for pages in batches for p in pages), np.bool_)
        return cls(
            {name: states for name, (states, _) in joined.items()},
            {name: chances for name, (_, chances) in joined.items()},
            dict(zip(names, blank.reshape(-1, len(names)).T, strict=True)),
            bad_rows_of(*batches),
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
            decisions.append(np.array([*states, None], object)[codes_of(pages, "decisions")])
        classes, chances = _joined(parts)
        every_page = [page for pages in batches for page in pages]
        costs = doubles_of(every_page, "expected_costs") if has_costs else None
        return cls(np.concatenate(decisions), chances, classes, costs, bad_rows_of(*batches))

    @property
    def is_set_aside(self) -> NDArray[np.bool_]:
        return np.asarray(np.isnan(self.probabilities[:, 0]))

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, row: int) -> dict[str, float]:
        return dict(zip(self.classes, self.probabilities[row].tolist(), strict=True))


def posteriors(
    model: str,
    /,
    rows: Any,
    nodes: Nodes = None,
    *,
    do: Do = None,
    skip_bad_rows: bool = False,
    bookmark: Bookmark | None = None,
) -> Operation[Posteriors]:
    """Every blank cell's distribution, given the rest of its row."""
    with building("posteriors"):
        request = queries_pb2.PosteriorsRequest(
            model=resource(model), nodes=node_names(nodes), skip_bad_rows=skip_bad_rows
        )
    parts = Chunks.each(rows, do=do)
    return Posteriors.of((yield from each_batch("Posteriors", request, parts, bookmark)))


def predict(
    model: str,
    /,
    rows: Any,
    target: str,
    *,
    costs: Costs = None,
    do: Do = None,
    skip_bad_rows: bool = False,
    bookmark: Bookmark | None = None,
) -> Operation[Prediction]:
    """The target given each row's other cells. Costs are indexed `[truth][decision]`."""
    with building("predict"):
        request = queries_pb2.PredictRequest(
            model=resource(model), target=frames.column_name(target), skip_bad_rows=skip_bad_rows
        )
        if costs is not None:
            _add_costs(request, costs)
    batches = yield from each_batch("Predict", request, Chunks.each(rows, do=do), bookmark)
    return Prediction.of(batches, has_costs=bool(request.costs or request.cost_matrix))


def _add_costs(request: queries_pb2.PredictRequest, costs: Any) -> None:
    if hasattr(costs, "iloc"):  # a frame's labels count, and not its order
        costs = costs.to_dict("index")
    if isinstance(costs, Mapping):
        for truth, by_decision in costs.items():
            for decision, cost in by_decision.items():
                request.costs.add(truth=label(truth), decision=label(decision), cost=float(cost))
        return
    matrix = np.asarray(costs, np.float64)
    if matrix.ndim != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
        raise InvalidArgumentError(
            "the costs must be square: a row for each true state, and a column for each decision"
        )
    set_doubles(request, "cost_matrix", matrix.ravel())


def _joined(parts: Sequence[tuple[list[str], Floats]]) -> tuple[list[str], Floats]:
    """One node's answers from several batches, between which it may have gained states."""
    if len(parts) == 1:
        return parts[0]
    states = list(
        dict.fromkeys(state for part_states, _ in reversed(parts) for state in part_states)
    )
    place = {state: column for column, state in enumerate(states)}
    whole, start = np.zeros((sum(len(chances) for _, chances in parts), len(states))), 0
    for part_states, chances in parts:
        whole[start : start + len(chances), [place[state] for state in part_states]] = chances
        start += len(chances)
    whole[np.isnan(whole).any(axis=1)] = np.nan
    return states, whole
