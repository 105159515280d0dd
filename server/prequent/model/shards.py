"""Add up the counts of models that each learned a part of one stream.

Weights, set cells and the calendar are fine in a shard, and so is one that is itself a merge.

The merged model's reference for `mechanism` alerts is the sum of the shards', so a change just
after the merge is found. It has no `misfit` test, and takes its usual drift from the first shard
that drifted. It has no detectors or jobs.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prequent.encoding.batch import Batch, concatenate
from prequent.encoding.columns import Bins, Coder
from prequent.encoding.design import Design, lag_name
from prequent.encoding.lags import Context, hash_keys
from prequent.errors import InvalidInput, listed, quoted
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.model import versions
from prequent.model.learner import Learner
from prequent.model.lineage import Lineage, Source
from prequent.model.model import Model
from prequent.model.target.predictor import Predictor
from prequent.model.target.record import new_record
from prequent.network.cells import SET, STATE_BITS
from prequent.network.compiled import Floats, Integers
from prequent.options import Options
from prequent.state.fields import Follows

_PRIOR_ROUNDING = 1e-9


class Merger:
    """Takes shards one at a time. The first gives the options, and the order of everything."""

    def __init__(self) -> None:
        self._first: Model | None = None
        self._names: list[str] = []
        self._holders: dict[Source, str] = {}
        """For each model whose rows are in the sum, the shard that brought them."""
        self._sums: list[Floats] = []
        self._rows, self._is_learned = 0, False
        self._wandering: Model | None = None
        self._samples: list[Batch] = []
        self._unsampled: Model | None = None
        """The largest shard that has learned rows and retains none."""

    def add(self, source: Source, shard: Model, sample: Batch) -> None:
        """`sample` holds the shard's latest rows, for a predictor to learn from."""
        first = self._first = self._first or shard
        self._names.append(source.name)
        sources = [*shard.lineage.sources, source] if shard.rows else []
        cause = _inexactness(shard) or self._difference(first, shard) or self._overlap(sources)
        if cause := cause or self._add_tables(first, shard):
            raise InvalidInput(f"the shard {quoted(source.name)} cannot be merged: {cause}")
        self._holders |= dict.fromkeys(sources, source.name)
        self._rows += shard.rows
        self._is_learned |= shard.design.is_learned
        if sample.size:
            self._samples.append(sample)
        elif shard.predictor and shard.rows > (self._unsampled.rows if self._unsampled else 0):
            self._unsampled = shard
        if shard.learner.crossings.wanders.any():
            self._wandering = self._wandering or shard

    def merged(self) -> Model:
        """The shards' rows are as a warm-up to it: learned, but in none of its monitors."""
        first = self._first
        assert first
        options = replace(first.spec.options, graph_updates="never")
        design = replace(
            first.design,
            is_learned=self._is_learned,
            is_pinned=True,
            version=1,
            starts_at=self._rows,
            reason=f"merged from {listed(self._names)}",
        )
        tables = Tables(design.graph, options, rows=self._rows)
        for node, (counts, reference) in enumerate(self._sums):
            tables.start_from(node, first.learner.tables.prior(node), counts, reference)
        for node in range(len(design.coders), len(design.graph.names)):
            context = first.learner.tables.prior(node)
            tables.start_from(node, context, np.zeros_like(context), np.zeros_like(context))
        learner = Learner(design, tables)
        learner.account.unscored_rows = self._rows
        if self._wandering:
            _take_usual_wander(learner, self._wandering)
        model = Model(replace(first.spec, options=options))
        # With no window there is no refit, which would trade the shards' counts for a few rows'.
        model.begin(learner, Context(design), None)
        model.lineage = Lineage(sources=tuple(self._holders), merged_rows=self._rows)
        if first.predictor:
            model.predictor = self._predictor(options, design)
        return model

    def _predictor(self, options: Options, design: Design) -> Predictor | None:
        """Predictors do not add up, so one learns the shards' rows, mixed as in one stream."""
        rows = _interleaved(self._samples)
        keys = hash_keys(design, rows)
        start = self._unsampled and self._unsampled.predictor
        if not start or (start.options.target, start.options.predictor) != (
            options.target,
            options.predictor,
        ):
            return Predictor.create(options, design.within_row, rows, keys)
        predictor = start.copy()
        predictor.learn(rows, keys)
        predictor.record = new_record()
        return predictor

    def _add_tables(self, first: Model, shard: Model) -> str:
        """Stops at a prior that differs, and says so."""
        for node, name in enumerate(first.design.columns):
            cells, prior = _cells(shard, name, first.design), first.learner.tables.prior(node)
            if not np.allclose(cells[0], prior, rtol=_PRIOR_ROUNDING, atol=0):
                return f"it and {quoted(self._names[0])} differ in their prior for {quoted(name)}"
            if len(self._sums) == node:
                self._sums.append(np.zeros((2, *prior.shape)))
            self._sums[node] += cells[1:]
        return ""

    def _difference(self, first: Model, shard: Model) -> str:
        ours, theirs, other = shard.design, first.design, quoted(self._names[0])
        if odd := sorted(ours.columns.keys() ^ theirs.columns.keys()):
            return f"it and {other} differ in their columns: only one has {listed(odd)}"
        for coder in ours.coders:
            if cause := _unlike(coder, theirs.coders[theirs.columns[coder.name]]):
                return f"it and {other} differ in {quoted(coder.name)}: {cause}"
        if edges := set(ours.edges) ^ set(theirs.edges):
            edge = " -> ".join(map(quoted, min(edges)))
            return f"it and {other} differ in their graphs: only one has the edge {edge}"
        return ""

    def _overlap(self, sources: list[Source]) -> str:
        for source in sources:
            if holder := self._holders.get(source):
                return (
                    f"it and {quoted(holder)} both hold rows of {quoted(source.name)}, "
                    "which would count twice"
                )
        return ""


def check_relearnable(model: Model) -> None:
    """Refuse to learn tables anew from the retained rows, while those lack rows of the shards."""
    merged, wanted = model.lineage.merged_rows, model.spec.options.retain_rows
    if merged and model.rows - merged < wanted:
        raise InvalidInput(
            f"the model retains none of the {merged:,} rows that were merged into it, so a new "
            f"graph would drop their counts; it can be changed once it has {wanted:,} rows of its "
            "own (`retain_rows`), and a graph can be given to the shards before a new merge"
        )


def _interleaved(samples: Sequence[Batch]) -> Batch:
    """Each keeps its order, and is spread evenly over the whole."""
    if not samples:
        return Batch(0, {})
    places = np.concatenate([(np.arange(sample.size) + 0.5) / sample.size for sample in samples])
    return concatenate(samples).take(np.argsort(places, kind="stable"))


def _inexactness(shard: Model) -> str:
    """Why its counts are not simply those of its rows, if they are not."""
    if not shard.may_be_shard:
        return f"its forgetting is {quoted(shard.spec.options.forgetting)}, and must be 'never'"
    if shard.warmup:
        return "it is still warming up"
    if shard.ensemble:
        return "it has members, whose weights depend on the order of the rows"
    if lags := shard.design.lags:
        return f"its graph has previous values: {listed(list(map(lag_name, lags)))}"
    return shard.lineage.cause


def _unlike(one: Coder, other: Coder) -> str:
    if isinstance(one, Bins) and isinstance(other, Bins):
        return "" if one.edges == other.edges else "the bins differ; give their edges in `columns`"
    if isinstance(one, Bins) or isinstance(other, Bins):
        return "only one has it as a number"
    if one.is_open != other.is_open:
        return "only one declares its states"
    odd = sorted(set(one.values) ^ set(other.values))
    return f"only one has the states {listed(odd)}" if odd else ""


def _places(name: str, among: Design, of: Design) -> Integers:
    """For each of a node's states in one design, its number in another."""
    states, wanted = (d.variables[d.graph.node(name)].states for d in (among, of))
    numbers = {state: number for number, state in enumerate(states)}
    return np.array([numbers[state] for state in wanted])


def _cells(shard: Model, name: str, design: Design) -> Floats:
    """A table's prior, counts and reference, with parents and states in the order of `design`."""
    shard_family, family = (
        [graph.names[member] for member in (*graph.parents[graph.node(name)], graph.node(name))]
        for graph in (shard.design.graph, design.graph)
    )
    node = shard.design.columns[name]
    tables = shard.learner.tables
    cells = np.stack([tables.prior(node), tables.counts(node), tables.reference(node)])
    numbers = np.arange(cells[0].size).reshape(shard.design.graph.shape(node))
    numbers = numbers.transpose(list(map(shard_family.index, family)))
    numbers = numbers[np.ix_(*(_places(member, shard.design, design) for member in family))]
    return cells.reshape(len(cells), -1)[:, numbers.reshape(cells.shape[1:])]


def _take_usual_wander(learner: Learner, shard: Model) -> None:
    """A test that began afresh would take the usual wander for a change."""
    design, latest, recoded = learner.design, shard.learner.recent.latest(), []
    for name in design.graph.names:
        codes, places = latest[shard.design.graph.node(name)], _places(name, design, shard.design)
        moved = places.take(codes & STATE_BITS, mode="clip") + (codes & SET)
        recoded.append(np.where(codes < 0, codes, moved))
    learner.recent.remember_as_latest(np.array(recoded, np.int16))
    columns = versions.match(design, shard.design)[Follows.NAME]
    for name, monitor in learner.monitors.items():
        monitor.keep_learned(shard.learner.monitors[name], {Follows.FAMILY: columns})
