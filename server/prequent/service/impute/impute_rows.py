"""From a model, its retained rows and a request's rows, to the task that an imputer is given.

No cell gets the state for new values, or a bin beyond all the reference rows. A column that has
never held a value, and has no declared states, stays blank. Previous values and the calendar are
read as if the rows came next in the stream.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from prequent.encoding.batch import Batch
from prequent.encoding.columns import Bins, Category, to_numbers
from prequent.encoding.design import Design
from prequent.encoding.encoder import is_open
from prequent.errors import InvalidInput, LimitExceeded, quoted, suggestion
from prequent.imputation.background import Background
from prequent.imputation.cells import Cells, Rule, Scale
from prequent.imputation.runner import Task
from prequent.inference.context import Family
from prequent.model.model import Model
from prequent.network.cells import SET, STATE_BITS
from prequent.network.compiled import Codes, Floats
from prequent.network.graph import Graph
from prequent.network.priors import Network
from prequent.service.queries.lookahead import Reading
from prequent.service.queries.named_values import known_state, numbers_in_bins
from prequent.service.rows.retained import Retained, follow_batches

MOST_RULES = 200
MOST_RULE_CELLS = 1_000_000

NamedRule = Mapping[str, Sequence[str]]


class Nodes:
    """A design's nodes in the order of their names, so that the columns' order decides nothing."""

    def __init__(self, design: Design) -> None:
        self.design, names = design, design.graph.names
        self.order = sorted(range(len(names)), key=names.__getitem__)
        self.place = {node: place for place, node in enumerate(self.order)}
        self.coders = [design.coder(node) for node in self.order]
        self.binned = {n: coder for n, coder in enumerate(self.coders) if isinstance(coder, Bins)}

    def column(self, name: str) -> int:
        design = self.design
        if name in design.ignored:
            raise InvalidInput(f"the model leaves out {quoted(name)}: {design.ignored[name]}")
        if name not in design.columns:
            hint = suggestion(name, design.columns)
            raise InvalidInput(f"the model has no column {quoted(name)}{hint}")
        return self.place[design.columns[name]]

    def network(self, network: Network) -> Network:
        graph = network.graph
        variables = tuple(graph.variables[node] for node in self.order)
        parents = tuple(tuple(map(self.place.__getitem__, graph.parents[n])) for n in self.order)
        return Network(
            Graph(variables, parents),
            tuple(network.tables[node] for node in self.order),
            {place: network.experience[node] for node, place in self.place.items()},
        )

    def families(self, families: Mapping[int, Family]) -> dict[int, Family]:
        return {
            self.place[node]: family._replace(parents=tuple(self.place[n] for n in family.parents))
            for node, family in families.items()
        }

    def numbers(self, batches: Sequence[Batch]) -> dict[int, Floats]:
        numbers = {}
        for node, bins in self.binned.items():
            parts = (to_numbers(bins.name, batch.column(bins.name)) for batch in batches)
            values = np.concatenate([np.empty(0), *parts])
            numbers[node] = np.where(np.isfinite(values), values, np.nan)
        return numbers

    def cells(self, codes: Codes, numbers: dict[int, Floats], scales: dict[int, Scale]) -> Cells:
        codes = codes[self.order]
        is_set = codes >= SET
        np.bitwise_and(codes, STATE_BITS, out=codes, where=is_set)
        context = frozenset(self.place[n] for n in range(len(self.design.coders), len(codes)))
        is_set[list(context)] = False  # context has no parents
        sizes = tuple(len(coder.states) for coder in self.coders)
        return Cells(sizes, scales, codes, numbers, is_set, context=context)


def to_task(
    nodes: Nodes,
    known: Background,
    reading: Reading,
    columns: Iterable[str],
    rule_out: Sequence[NamedRule],
    seed: int,
) -> Task:
    scales = dict(known.reference.scales)
    # A column that has never held a value has none to give.
    wanted = set(map(nodes.column, columns or nodes.design.columns)) - {
        node
        for node, coder in enumerate(nodes.coders)
        if (not coder.values if isinstance(coder, Category) else not coder.edges)
        and not (node in scales and len(scales[node].seen))
    }
    cells = nodes.cells(reading.evidence(), nodes.numbers([reading.encoded.batch]), scales)
    if (cells.codes[sorted(cells.context)] < 0).any():
        families = nodes.families(reading.model.answers.context_families)
        cells = replace(cells, context_families=families)
    return Task(
        known,
        cells,
        reading.screening.first_index + np.flatnonzero(reading.is_accepted),
        sorted(wanted),
        _rules(nodes, rule_out, scales),
        seed,
    )


def to_background(nodes: Nodes, model: Model, retained: Retained, reads_rows: bool) -> Background:
    """Without `reads_rows` it has no reference rows, which serve only to turn bins into numbers."""
    binned = {bins.name for bins in nodes.binned.values()}
    batches = list(retained.batches(None if reads_rows else binned))
    weights = np.concatenate([np.empty(0), *(b.row_weights for b in batches)])
    kept = np.flatnonzero(retained.is_kept & (weights > 0))
    numbers = {node: values[kept] for node, values in nodes.numbers(batches).items()}
    scales = {
        node: Scale(bins, np.sort(values[~np.isnan(values)]), np.array(numbers_in_bins(bins)))
        for (node, bins), values in zip(nodes.binned.items(), numbers.values(), strict=True)
    }
    if not reads_rows:
        batches, kept, numbers = [], kept[:0], dict.fromkeys(numbers, np.empty(0))
    codes = follow_batches(nodes.design, batches, sum(batch.size for batch in batches)).codes
    return Background(
        nodes.network(_network(model)),
        [model.answers.prior(node) for node in nodes.order],
        nodes.cells(codes.take(kept, axis=1), numbers, scales),
        weights[kept],
        np.random.default_rng(0),
    )


def _network(model: Model) -> Network:
    """A blank previous state has its long-run shares. The keys' beliefs hold for one row only."""
    network, chain = model.answers.network, model.design.chain
    if chain is None:
        return network
    shares = np.append(0.0, model.learner.tables.counts(chain.state).sum(axis=0)) + 1
    chances = list(network.tables)
    chances[chain.lag] = shares[None] / shares.sum()
    return replace(network, tables=tuple(chances))


def _rules(nodes: Nodes, named: Sequence[NamedRule], scales: Mapping[int, Scale]) -> list[Rule]:
    """The caller's rules, and those against states that stand for no value."""
    if len(named) > MOST_RULES:
        raise LimitExceeded(f"`rule_out` has {len(named):,} rules; the limit is {MOST_RULES}")
    alone = {}
    for node, coder in enumerate(nodes.coders):
        states = alone[node] = np.zeros(len(coder.states), np.bool_)
        states[-1] = is_open(coder) and len(states) > 1
        if node in scales and len(seen := scales[node].seen):
            # A number beyond all that were seen would be made up, and might be a negative age.
            lowest, highest = scales[node].states_of(seen[[0, -1]])
            states[:lowest] = states[highest + 1 :] = True
    joint = []
    for given in named:
        rule = {}
        for name, values in sorted(given.items()):
            coder = nodes.coders[node := nodes.column(name)]
            rule[node] = np.isin(range(len(coder.states)), [known_state(coder, v) for v in values])
        if len(rule) > 1:
            joint.append(rule)
        elif rule:
            alone[node] |= rule[node]
            if alone[node].all():
                raise InvalidInput(f"`rule_out` leaves no value for {quoted(name)}")
    if (cells := sum(math.prod(map(len, rule.values())) for rule in joint)) > MOST_RULE_CELLS:
        raise LimitExceeded(
            f"the columns in `rule_out` have {cells:,} combinations of states, and the limit is "
            f"{MOST_RULE_CELLS:,}; name fewer columns in each rule"
        )
    return [*({node: states} for node, states in alone.items() if states.any()), *joint]
