"""What holds in every learner that rows have built, and what its kernels rely on.

The arrays are known to have the right shapes, and to be finite.
"""

import numpy as np

from prequent.encoding.encoder import to_codes
from prequent.errors import InvalidInput, quoted
from prequent.mechanisms.dirichlet import layout
from prequent.mechanisms.dirichlet.lanes import WIDTH
from prequent.mechanisms.dirichlet.layout import COUNT, PRIOR, REFERENCE
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.model.learner import Learner, Run
from prequent.model.model import Model
from prequent.model.reviews.schedule import window_rows
from prequent.monitors import missing, swaps
from prequent.network.cells import BLANK, SET, STATE_BITS

MOST_ROWS = 2**52
"""Row numbers are also kept as floats."""
MOST_COUNT = 1e40
_LEAST_PRIOR = 1e-30
_ROUNDING = 1e-4


def require(holds: bool | np.bool_, problem: str) -> None:
    if not holds:
        raise InvalidInput(problem)


def check_model(model: Model, fresh_model: Model) -> None:
    """`fresh_model` has the same design and options, and no rows."""
    learner, fresh = model.learner, fresh_model.learner
    tables, rows, marks = learner.tables, learner.tables.rows, [0, *learner.history]
    cases = learner.watch.casebook.cases
    seen = [row for case in cases for row in (case.seen_at, case.alert.row, case.alert.changed_at)]
    require(
        max(learner.unscored_rows, *marks, *seen) <= rows
        and marks == sorted(marks)
        and min([0, *seen]) == 0,
        "it refers to rows that it has not seen",
    )
    require(
        all(
            {case.alert.node, *case.sources} <= model.design.columns.keys()
            if case.gone_at is None
            else not case.looks and 0 <= case.gone_at <= rows
            for case in cases
        ),
        "an alert names a column that it lacks",
    )
    sizes = np.array(tables.graph.sizes)
    lagged = model.context.last_codes
    require(
        _are_states(learner.watch.ring.T, sizes)
        and _are_states(lagged, sizes[model.design.lagged_nodes])
        and (lagged < SET).all(),
        "a recent row has a state that its column lacks",
    )
    labels = learner.watch.swaps[:, swaps.LABEL_ROW].T
    require(
        ((labels >= -1) & (labels < sizes[: labels.shape[1]])).all(),
        "it tests a label that its column lacks",
    )
    counted = (learner.watch.births, learner.watch.repeats, model.context.slots[:, -1])
    require(
        all(((own >= 0) & (own <= rows)).all() for own in counted),
        "it counts rows that it has not seen",
    )
    require(tables.gain[COUNT] >= 1, "its forgetting is damaged")
    _check_window(model)
    _check_tables(tables, fresh.tables)
    _check_states(tables, fresh.tables)
    require(missing.is_sound(learner.watch.missing, rows), "its record of blank rates is damaged")
    _try_rows(learner.copy())


def _are_states(codes: np.ndarray, sizes: np.ndarray) -> bool:
    return bool(((codes == BLANK) | ((codes >= 0) & ((codes & STATE_BITS) < sizes))).all())


def _check_window(model: Model) -> None:
    if window := model.window:
        weights = window.batch.weights
        require(
            window.most_rows == window_rows(model.spec, model.design)
            and window.rows <= model.rows
            and (weights is None or bool(((weights >= 0) & (weights <= MOST_COUNT)).all())),
            "the rows that it keeps for a refit are damaged",
        )
        to_codes(model.design, window.batch)


def _adds_up(totals: np.ndarray, sums: np.ndarray | float) -> bool:
    return np.allclose(totals, sums, rtol=_ROUNDING, atol=1e-100)


def _check_tables(tables: Tables, fresh: Tables) -> None:
    for node, name in enumerate(tables.graph.names):
        block = tables.block(node)
        cells, totals = block[:, : -layout.EXTRA_RECORDS], block[:, -layout.EXTRA_RECORDS]
        require(
            (cells >= 0).all()
            and (totals[:, PRIOR] >= _LEAST_PRIOR).all()
            and (totals / tables.gain <= MOST_COUNT).all()
            and _adds_up(totals, cells.sum(axis=1)),
            f"the counts of {quoted(name)} are negative, huge or do not add up",
        )
    first = tables.seats[:, layout.FIRST_RECORD]
    cell, totals = (tables.records[first + n] for n in (layout.SKIPPED_CELL, layout.SKIPPED_TOTALS))
    fixed = fresh.records[first + layout.SKIPPED_CELL][:, [PRIOR, REFERENCE]]
    require(
        not tables.records[first + layout.EMPTY_CELL].any()
        and (cell[:, [PRIOR, REFERENCE]] == fixed).all()
        and (np.delete(cell, REFERENCE, axis=1) >= 0).all()
        and (cell[:, COUNT:] / tables.gain[COUNT:] <= MOST_COUNT).all()
        and _adds_up(totals, cell),
        "the padding between its tables is damaged",
    )
    marginals = tables.records[
        tables.seats[0, layout.MARGINAL_END] - tables.seats[WIDTH - 1, layout.STATES] :
    ]
    require(((marginals >= 0) & (marginals <= 1)).all(), "its marginals are damaged")


def _check_states(tables: Tables, fresh: Tables) -> None:
    states = tables.states
    mixtures = states[:, layout.MIXTURE : layout.EVIDENCE].transpose(0, 2, 1)
    mixtures = mixtures.reshape(len(tables.seats), -1)
    require(
        (states[:, layout.UNIFORM] == fresh.states[:, layout.UNIFORM]).all()
        and (states[:, layout.MIXTURE :] >= 0).all()
        and _adds_up(mixtures.sum(axis=1), 1.0),
        "the weights of its memories, or its evidence of change, are damaged",
    )
    require(
        (states[:, layout.ONSET :] <= tables.rows).all()
        and (states[:, layout.LAST_CROSSING] < tables.rows).all(),
        "its evidence of change refers to rows that it has not seen",
    )


def _try_rows(learner: Learner) -> None:
    """A last guard for what no rule foresaw. By now the kernels are safe to run."""
    codes = np.zeros((len(learner.tables.graph.names), 2), np.int16)
    codes[::2, 1] = BLANK
    codes[len(learner.design.coders) :] = SET
    scores = learner.learn(
        Run(codes, np.ones(2), np.zeros((len(learner.design.measured), 2)))
    ).log_score
    require(
        np.isfinite(scores).all() and np.isfinite(learner.monitor_sums()).all(),
        "its tables give scores that are not finite",
    )
