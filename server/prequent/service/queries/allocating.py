"""What to sample next: find the strata and their spread, and plan the rows.

A row's weight counts as so many rows. A binned column's values are its bins' middles, or its raw
numbers where the strata are counted in the retained rows.
"""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from prequent.encoding.columns import Bins, Category, Coder, to_numbers
from prequent.encoding.design import Design, lag_name
from prequent.errors import InvalidInput, LimitExceeded, check_range, listed, quoted
from prequent.inference.allocation import Spread, allocate, ideal_shares
from prequent.model.model import Model
from prequent.model.spec import declared_design
from prequent.network.cells import SET, STATE_BITS
from prequent.network.compiled import Floats
from prequent.service.ingest.host import Host
from prequent.service.queries.named_values import known_state, numbers_in_bins
from prequent.service.queries.query_threads import QueryThreads
from prequent.service.rows.retained import Retained, read_retained
from prequent_client.v1.allocation_pb2 import AllocateRequest, Allocation, Stratum

MOST_STRATA = 10_000
MOST_ROWS = 1_000_000_000
_MOST_COUNTS = 20_000_000
_LARGEST = 1e100  # so that no weighted square overflows


async def plan(threads: QueryThreads, host: Host, request: AllocateRequest) -> Allocation:
    check_range("rows", request.rows, 1, MOST_ROWS)
    check_range("exploration", request.exploration, 0, 1_000_000)
    model = (await host.view()).model
    _Question(model, request)  # refuses before any rows are read
    if not request.strata:
        return await threads.run(lambda: _Question(model, request).from_table())
    if not model.spec.options.retain_rows:
        raise InvalidInput("`strata` are counted in the model's rows, but its `retain_rows` is 0")
    return await threads.run(partial(_from_rows, await read_retained(host), request))


def _from_rows(retained: Retained, request: AllocateRequest) -> Allocation:
    return _Question(retained.model, request).from_rows(retained)


class _Question:
    def __init__(self, model: Model, request: AllocateRequest) -> None:
        design = model.learner.design
        self._model, self._request, self._graph = model, request, design.graph
        self._node = design.graph.node(request.node)
        self._columns = _columns_of_strata(design, self._node, request.strata)
        self._names = [design.graph.names[column] for column in self._columns]
        self._shape = [design.graph.sizes[column] for column in self._columns]
        self._size = math.prod(self._shape)
        if self._size > MOST_STRATA or self._size * design.graph.sizes[self._node] > _MOST_COUNTS:
            raise LimitExceeded(
                f"{listed(self._names)} make {self._size:,} strata, and the limit is "
                f"{min(MOST_STRATA, _MOST_COUNTS // design.graph.sizes[self._node]):,}; "
                "name fewer columns as `strata`"
            )
        self._values = _values_of(design.coder(self._node), request.values)

    def from_table(self) -> Allocation:
        counts = self._model.learner.tables.counts(self._node)
        return self._plan(Spread.of_counts(counts, self._values))

    def from_rows(self, retained: Retained) -> Allocation:
        codes, weights, _ = retained.coded()
        outcome, given, name = codes[self._node], codes[self._columns], self._request.node
        is_usable = (outcome >= 0) & (outcome < SET) & (given >= 0).all(axis=0)
        is_usable &= retained.is_kept
        strata = np.ravel_multi_index(tuple(given[:, is_usable] & STATE_BITS), self._shape)
        weights, states = weights[is_usable], self._graph.sizes[self._node]
        if isinstance(self._model.design.coder(self._node), Bins) and not self._request.values:
            raw = [to_numbers(name, batch.column(name)) for batch in retained.batches()]
            numbers = np.concatenate([np.zeros(0), *raw])[is_usable].clip(-_LARGEST, _LARGEST)
            return self._plan(Spread.of_numbers(strata, self._size, numbers, weights))
        counts = np.bincount(strata * states + outcome[is_usable], weights, self._size * states)
        return self._plan(Spread.of_counts(counts.reshape(-1, states).astype(float), self._values))

    def _plan(self, spread: Spread) -> Allocation:
        request, population = self._request, self._population()
        is_open = self._can_occur(spread.seen) if population is None else population > 0
        is_open[[self._position(stratum) for stratum in request.skip]] = False
        if not len(strata := np.flatnonzero(is_open)):
            raise InvalidInput(f"no combination of {listed(self._names)} is left to sample")
        spread = spread.of(strata)
        seen, variances = spread.seen, spread.variances
        shares = ideal_shares(variances, None if population is None else population[strata])
        exploration = request.exploration if request.HasField("exploration") else 1.0
        rows = allocate(seen, shares, request.rows, exploration)
        first = int(allocate(seen, shares, 1, exploration).argmax())
        reply = Allocation(columns=self._names, next=first)
        for index, stratum in enumerate(strata.tolist()):
            after = seen[index] + rows[index]
            reply.strata.add(
                stratum=self._stratum(stratum),
                rows=int(rows[index]),
                seen=seen[index],
                variance=variances[index],
                ideal_share=shares[index],
                standard_error=math.sqrt(variances[index] / after) if after >= 1 else None,
            )
        return reply

    def _population(self) -> Floats | None:
        if not self._request.shares:
            return None
        population = np.full(self._size, np.nan)
        for each in self._request.shares:
            position, name = self._position(each.stratum), listed(each.stratum.states)
            if not 0 <= each.share < math.inf:
                raise InvalidInput(f"the share of {name} must be finite and not negative")
            if population[position] >= 0:
                raise InvalidInput(f"`shares` names {name} twice")
            population[position] = each.share
        return np.where(population >= 0, population, 0.0)

    def _can_occur(self, seen: Floats) -> np.ndarray:
        """Nobody can sample "unknown" context, or a spare state that has never come."""
        model, is_open = self._model, np.ones(self._shape, np.bool_)
        declared = declared_design(model.spec).columns
        inferred = model.design.columns.keys() - declared
        inferred |= set(map(lag_name, inferred))
        for axis, column in enumerate(self._columns):
            by_state = np.moveaxis(is_open, axis, 0)
            if column >= len(model.design.coders):
                by_state[0] = False
            if self._names[axis] in inferred:
                seen_by_state = np.moveaxis(seen.reshape(self._shape), axis, 0)
                by_state[~seen_by_state.reshape(len(seen_by_state), -1).any(axis=1)] = False
        return is_open.ravel()

    def _position(self, stratum: Stratum) -> int:
        if len(stratum.states) != len(self._columns):
            raise InvalidInput(
                f"a stratum needs one value for each of {listed(self._names)}, "
                f"but one has {len(stratum.states)}"
            )
        coders = map(self._model.design.coder, self._columns)
        return int(
            np.ravel_multi_index(list(map(known_state, coders, stratum.states)), self._shape)
        )

    def _stratum(self, position: int) -> Stratum:
        codes = np.unravel_index(position, self._shape)
        variables = (self._graph.variables[column] for column in self._columns)
        return Stratum(states=[v.states[int(c)] for v, c in zip(variables, codes, strict=True)])


def _columns_of_strata(design: Design, node: int, names: Sequence[str]) -> list[int]:
    name = design.graph.names[node]
    if node >= len(design.coders):
        raise InvalidInput(f"{quoted(name)} is context, and only a column can be estimated")
    columns = [design.graph.node(each) for each in names] or list(design.graph.parents[node])
    if not columns:
        raise InvalidInput(f"{quoted(name)} has no parents, so name the columns as `strata`")
    if len({node, *columns}) <= len(columns):
        raise InvalidInput(f"`strata` must name columns other than {quoted(name)}, each once")
    return columns


def _values_of(coder: Coder, named: Mapping[str, float]) -> Floats | None:
    if not named:
        numbers = numbers_in_bins(coder)
        return np.array(numbers).clip(-_LARGEST, _LARGEST) if numbers else None
    values = np.full(len(coder.states), np.nan)
    if isinstance(coder, Category) and coder.is_open and not coder.is_full:
        values[-1] = 0.0  # "other" has no rows yet
    for state, value in sorted(named.items()):
        values[known_state(coder, state)] = value
    if len(odd := np.flatnonzero(~(np.abs(values) <= _LARGEST))):
        raise InvalidInput(
            f"`values` needs a finite number for each state of {quoted(coder.name)}, "
            f"and has none for {listed([coder.states[state] for state in odd])}"
        )
    return values
