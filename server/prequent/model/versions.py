"""Build a learner for a design from a window of rows, keeping what an earlier one had right."""

from dataclasses import replace

import numpy as np

from prequent.encoding import encoder
from prequent.encoding.batch import Batch
from prequent.encoding.columns import LARGEST_NUMBER, Bins, has_only_grown, to_numbers
from prequent.encoding.design import Design
from prequent.encoding.lags import Context
from prequent.inference.projection import projected
from prequent.mechanisms.dirichlet import layout
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.model.learner import Learner, Run
from prequent.model.sequences.following import hidden_path, refilter
from prequent.network.compiled import Codes, Floats
from prequent.options import Options


def to_run(
    design: Design, context: Context, batch: Batch, codes: Codes, first_row: int
) -> tuple[Run, int]:
    """Moves the context on. Also says how many of the rows ran backwards in time."""
    codes, times, backward_rows, slots = context.follow(design, batch, codes, first_row)
    numbers = np.empty((len(design.measured), batch.size))
    for own, name in zip(numbers, design.measured, strict=True):
        own[:] = to_numbers(name, batch.column(name)).clip(-LARGEST_NUMBER, LARGEST_NUMBER)
        if name in batch.set_cells:
            own[batch.set_cells[name]] = np.nan  # neither stuck nor out of range, but held there
    weights = batch.row_weights
    return Run(codes, weights, numbers, times, slots, context.beliefs), backward_rows


def rebuild(
    design: Design, options: Options, window: Batch, rows: int, earlier: Learner | None
) -> tuple[Learner, Context, int]:
    """A learner that has seen the window as the last of `rows` rows.

    Its tests for change have seen the window too, so the new version raises no alert of its own.
    """
    first_row, context = rows - window.size, Context(design)
    codes = encoder.settled_codes(design, window)
    run, backward_rows = to_run(design, context, window, codes, first_row)
    given = None
    if earlier and options.prior == "network":
        given = projected(earlier.tables.prior_network(), design.graph)
    learner = Learner(design, Tables(design.graph, options, given, first_row))
    learner.watch.is_restless = design.follows_itself or bool(earlier and earlier.watch.is_restless)
    learner.learn_unscored(run)
    if earlier:
        if (path := hidden_path(design, earlier, window)) is not None:
            # Learned afresh, a changed table would give the hidden states other meanings, or none.
            assert design.chain
            codes[design.chain.state] = path
            taught = Learner(design, Tables(design.graph, options, given, first_row))
            taught.learn_unscored(to_run(design, Context(design), window, codes, first_row)[0])
            keep_tables(learner, taught)
        kept = keep_tables(learner, earlier)
        # A table that the file did not give cannot misfit.
        learner.misfits = earlier.misfits | (design.columns.keys() - kept if given else set())
        keep_account(learner, earlier)
        refilter(design, learner.tables, context, run.codes, run.slots)
    return learner, context, backward_rows


def restore(
    earlier: Learner, now: Learner, context: Context, window: Batch
) -> tuple[Learner, Context]:
    """The earlier design and tables, with the present account and the present previous rows."""
    rows, since = now.tables.rows, now.tables.rows - earlier.tables.rows
    is_rebuilt = earlier.design.version > now.design.version
    reason = earlier.design.reason if is_rebuilt else f"rolled back to row {earlier.tables.rows:,}"
    design = replace(earlier.design, version=now.design.version + 1, starts_at=rows, reason=reason)
    options = earlier.tables.options
    given = earlier.tables.prior_network() if options.prior == "network" else None
    learner = Learner(design, Tables(design.graph, options, given, rows), now.schedule)
    learner.watch, learner.latest_time = earlier.watch.copy(), now.latest_time
    learner.misfits = now.misfits | earlier.misfits
    learner.watch.ring = np.roll(earlier.watch.ring, since, axis=1)
    learner.watch.time_ring = now.watch.time_ring
    keep_tables(learner, earlier)
    keep_account(learner, now)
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


def keep_tables(learner: Learner, donor: Learner) -> set[str]:
    """A family that is the same in both keeps all that it has learned, not only the window."""
    kept = shared_families(learner.design, donor.design)
    for name in kept:
        node, other = learner.design.columns[name], donor.design.columns[name]
        learner.tables.adopt(node, donor.tables, other)
        if donor.watch.is_restless:
            learner.watch.restless[node] = donor.watch.restless[other]
    return kept


def keep_account(learner: Learner, earlier: Learner) -> None:
    """Monitors, history and alerts go on from version to version."""
    shared = [name for name in learner.design.columns if name in earlier.design.columns]
    new, old = ([own.design.columns[name] for name in shared] for own in (learner, earlier))
    nodes = len(learner.design.graph.names)

    def moved(sums: Floats) -> Floats:
        """The scores of a column that has gone stay in the total, beside the blanks'."""
        placed = np.zeros((nodes + 1, sums.shape[1]))
        placed[new] = sums[old]
        gone = np.delete(sums, old, axis=0)
        placed[-1, [layout.SCORE, layout.EXPECTED]] = gone[:, layout.SCORE].sum()
        return placed

    sums = moved(earlier.monitor_sums())
    for node in new:
        learner.tables.state(node)[: layout.SUMS] = sums[node, : layout.SUMS]
    learner.history = {mark: moved(point) for mark, point in earlier.history.items()}
    learner.blank_score = float(sums[-1, layout.SCORE])
    learner.unscored_rows = earlier.unscored_rows
    learner.node_sums[:, new] = earlier.node_sums[:, old]
    watch, before = learner.watch, earlier.watch
    watch.casebook = before.casebook
    watch.is_restless = before.is_restless or learner.design.follows_itself
    watch.casebook.keep_to(learner.design)
    watch.missing[new], watch.repeats[new] = before.missing[old], before.repeats[old]
    births = min(watch.births.shape[1], before.births.shape[1])
    for node, other in zip(new, old, strict=True):
        coder, earlier_coder = learner.design.coders[node], earlier.design.coders[other]
        if coder == earlier_coder or (isinstance(coder, Bins) and isinstance(earlier_coder, Bins)):
            watch.raw[node] = before.raw[other]
            watch.births[node, :births] = before.births[other, :births]
