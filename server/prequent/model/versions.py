"""Build a learner for a design from a window of rows, keeping what an earlier one had right."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from prequent.alerts.alert import Alert
from prequent.encoding import encoder
from prequent.encoding.batch import Batch
from prequent.encoding.columns import LARGEST_NUMBER, Bins, has_only_grown, to_numbers
from prequent.encoding.design import Design
from prequent.encoding.lags import Context, hash_keys
from prequent.inference.projection import projected
from prequent.mechanisms.base import Block
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.model.learner import Care, Learner
from prequent.model.sequences.following import hidden_path, refilter
from prequent.monitors.fields.cells import Excuses
from prequent.network.compiled import Codes
from prequent.options import Options
from prequent.state.component import Match, Pairs, side_by_side
from prequent.state.fields import Follows


def to_block(
    design: Design, context: Context, batch: Batch, codes: Codes, first_row: int
) -> tuple[Block, int]:
    """Moves the context on. Also says how many of the rows ran backwards in time."""
    codes, times, backward_rows, slots, offsets = context.follow(design, batch, codes, first_row)
    numbers = np.empty((len(design.number_nodes), batch.size))
    for values, node in zip(numbers, design.number_nodes, strict=True):
        name = design.coders[node].name
        values[:] = to_numbers(name, batch.column(name)).clip(-LARGEST_NUMBER, LARGEST_NUMBER)
        if name in batch.set_cells:
            values[batch.set_cells[name]] = np.nan  # not stuck or out of range, but held there
    keys = hash_keys(design, batch)
    keys = np.zeros(batch.size, np.int64) if keys is None else keys
    weights, raw = batch.row_weights, batch.without(frozenset(design.columns))
    block = Block(codes, weights, numbers, keys, times, slots, context.beliefs, offsets, raw)
    return block, backward_rows


class Rebuilt(NamedTuple):
    learner: Learner
    context: Context
    backward_rows: int
    alerts: Sequence[Alert]


def rebuild(
    design: Design,
    options: Options,
    window: Batch,
    rows: int,
    earlier: Learner | None,
    care: Care = Care.ALERTS,
    excuses: Excuses | None = None,
) -> Rebuilt:
    """A learner that has seen the window as the last of `rows` rows.

    Its tests for change have seen the window too. They raise alerts only if no `earlier` one did.
    """
    first_row, context = rows - window.size, Context(design)
    codes = encoder.settled_codes(design, window)
    block, backward_rows = to_block(design, context, window, codes, first_row)
    given = None
    if earlier and options.prior == "network":
        given = projected(earlier.tables.prior_network(), design.graph)
    learner = Learner(design, Tables(design.graph, options, given, first_row))
    alerts = learner.learn_unscored(
        block, min(care, Care.TESTS) if earlier else care, excuses
    ).alerts
    if earlier:
        if (path := hidden_path(design, earlier, window)) is not None:
            # Learned afresh, a changed table would give the hidden states other meanings, or none.
            assert design.chain
            codes[design.chain.state] = path
            taught = Learner(design, Tables(design.graph, options, given, first_row))
            completed = to_block(design, Context(design), window, codes, first_row)[0]
            taught.learn_unscored(completed, min(care, Care.TESTS))
            keep_learned(learner, taught)
        keep_learned(learner, earlier)
        _keep_account(learner, earlier)
        refilter(design, learner.tables, context, block.codes, block.slots)
    return Rebuilt(learner, context, backward_rows, alerts)


def restore(
    earlier: Learner, now: Learner, context: Context, window: Batch
) -> tuple[Learner, Context]:
    """The earlier design and tables, with the present account and the present previous rows."""
    rows = now.tables.rows
    is_rebuilt = earlier.design.version > now.design.version
    reason = earlier.design.reason if is_rebuilt else f"rolled back to row {earlier.tables.rows:,}"
    design = replace(earlier.design, version=now.design.version + 1, starts_at=rows, reason=reason)
    learner = Learner(design, Tables(design.graph, earlier.tables.options, rows=rows))
    for part, past, present in side_by_side(learner, earlier, now):
        part.roll_back(past, present)
    _keep_account(learner, now)
    is_alike = (design.lags, design.chain) == (now.design.lags, now.design.chain)
    if is_alike and all(
        has_only_grown(design.coders[old], now.design.coders[new])
        for old, new in zip(design.lagged_nodes, now.design.lagged_nodes, strict=True)
    ):
        context = context.copy()
        last_states = [design.graph.sizes[node] - 1 for node in design.lagged_nodes]
        np.minimum(context.last_codes, np.array(last_states, np.int16), out=context.last_codes)
    else:
        context = Context(design)
        codes = encoder.settled_codes(design, window)
        followed = context.follow(design, window, codes, rows - window.size)
        refilter(design, learner.tables, context, followed.codes, followed.slots)
    return learner, context


def _family(design: Design, node: int) -> object:
    """All that gives a table's cells their meaning."""
    members = (*design.graph.parents[node], node)
    columns = (node, *design.causes_of(node))
    edges = [coder.edges for n in columns if isinstance(coder := design.coders[n], Bins)]
    return [design.graph.variables[member] for member in members], edges


def shared_families(design: Design, other: Design) -> set[str]:
    """The columns whose tables mean the same in both."""
    return {
        name
        for name, node in design.columns.items()
        if name in other.columns and _family(design, node) == _family(other, other.columns[name])
    }


def match(design: Design, earlier: Design) -> Match:
    def keeps_meaning(name: str) -> bool:
        new, old = (each.coders[each.columns[name]] for each in (design, earlier))
        return new == old or (isinstance(new, Bins) and isinstance(old, Bins))

    def pairs(names: Collection[str]) -> Pairs:
        return Pairs(*([each.columns[name] for name in names] for each in (design, earlier)))

    shared = [name for name in design.columns if name in earlier.columns]
    return {
        Follows.NAME: pairs(shared),
        Follows.CODER: pairs(list(filter(keeps_meaning, shared))),
        Follows.FAMILY: pairs(sorted(shared_families(design, earlier))),
    }


def keep_learned(learner: Learner, donor: Learner) -> None:
    """A family that is the same in both keeps all that it has learned, not only the window."""
    shared = match(learner.design, donor.design)
    for part, donor_part in side_by_side(learner, donor):
        part.keep_learned(donor_part, shared)


def _keep_account(learner: Learner, earlier: Learner) -> None:
    shared = match(learner.design, earlier.design)
    for part, earlier_part in side_by_side(learner, earlier):
        part.keep_account(earlier_part, shared)
