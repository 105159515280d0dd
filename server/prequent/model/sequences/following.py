"""What the rest of a model needs in order to treat a blank previous state as its key's belief.

Beliefs go on after a fit or a rollback, and are worked out again under new bins or edges. A query
that names no key takes the keys' average belief.
"""

import numpy as np

from prequent.encoding.batch import Batch
from prequent.encoding.design import Design
from prequent.encoding.encoder import settled_codes
from prequent.encoding.lags import Context
from prequent.inference.junction import flatten
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.model.learner import Learner
from prequent.model.sequences.sequences import Sequences
from prequent.model.sequences.steps import RowFlags
from prequent.network.cells import BLANK
from prequent.network.compiled import Codes, Floats, Integers
from prequent.network.priors import Network


def carries_beliefs(design: Design, codes: Codes) -> bool:
    return design.chain is not None and bool(codes[design.chain.lag].min(initial=0) == BLANK)


def score(
    design: Design, tables: Tables, context: Context, codes: Codes, slots: Integers
) -> tuple[Floats, RowFlags]:
    """Each row's surprise and flags, under any model."""
    if not carries_beliefs(design, codes):
        return tables.score(codes)
    filtered = Sequences(design, codes, slots, context.beliefs).filter(tables.chances)
    return filtered.scores, filtered.flags


def previous_states(
    design: Design, network: Network, context: Context, codes: Codes, slots: Integers
) -> Floats:
    """For each row whose previous state is blank, that state given the row and all before it."""
    sequences = Sequences(design, codes, slots, context.beliefs)
    return sequences.previous_states(flatten(network.tables))


def hidden_path(design: Design, earlier: Learner, window: Batch) -> Codes | None:
    """The earlier version's likeliest states, if both hide the same state in these rows."""
    before = earlier.design
    if not (design.chain and before.chain and window.size):
        return None
    codes, state = settled_codes(before, window), before.chain.state
    if design.coders[design.chain.state] != before.coders[state] or codes[state].max() >= 0:
        return None
    followed = Context(before).follow(before, window, codes, 0)
    sequences = Sequences(before, followed.codes, followed.slots)
    return sequences.best_path(earlier.tables.copy().chances).states


def refilter(
    design: Design, tables: Tables, context: Context, codes: Codes, slots: Integers
) -> None:
    """Give a context that has seen only these rows the beliefs that the tables draw from them."""
    if design.chain is None or not len(slots):
        return
    _keep_last(
        Sequences(design, codes, slots).filter(tables.copy().chances).beliefs, slots, context
    )


def moved_on(
    learner: Learner, context: Context, batch: Batch, codes: Codes, first_row: int
) -> Context:
    """A copy of the context, after rows that are only read."""
    design, later = learner.design, context.copy()
    followed = later.follow(design, batch, codes[: len(design.coders)], first_row)
    if design.chain and batch.size:
        sequences = Sequences(design, followed.codes, followed.slots, context.beliefs)
        _keep_last(sequences.filter(learner.tables.chances).beliefs, followed.slots, later)
    return later


def _keep_last(beliefs: Floats, slots: Integers, context: Context) -> None:
    used, from_end = np.unique(slots[::-1], return_index=True)
    context.beliefs[used] = beliefs[len(slots) - 1 - from_end]
