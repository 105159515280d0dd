"""The tables as stored: node by node in the graph's order, whatever the kernel's layout."""

import numpy as np

from prequent.errors import quoted
from prequent.mechanisms.dirichlet import layout
from prequent.mechanisms.dirichlet.lanes import WIDTH
from prequent.mechanisms.dirichlet.layout import COUNT, FIRST_MEMORY, PRIOR, REFERENCE, SUMS
from prequent.network.compiled import Floats, Integers
from prequent.state.fields import LARGEST, MOST_COUNT, Array, Field, Seen, require

_LEAST_PRIOR = 1e-30
_ROUNDING = 1e-4
_CELL_FIELDS = {
    "prior": PRIOR,
    "counts": COUNT,
    "reference": REFERENCE,
    "memories": slice(FIRST_MEMORY, None),
}
FADING = [COUNT, *range(FIRST_MEMORY, WIDTH)]
"""The fields of a cell that a gain scales."""


def declare(
    records: Floats, states: Floats, seats: Integers, seat_of: Integers
) -> dict[str, Field]:
    """Counts and memories are stored unfaded. Divided by their gain, they are the faded ones."""
    seated = seats[seat_of]
    sizes, configurations = seated[:, layout.STATES], seated[:, layout.CONFIGURATIONS]
    widths = (sizes + layout.EXTRA_RECORDS).repeat(configurations)
    starts = seated[:, layout.FIRST_RECORD].repeat(configurations) + _runs(configurations) * widths
    row_sizes = sizes.repeat(configurations)
    cells, totals = starts.repeat(row_sizes) + _runs(row_sizes), starts + row_sizes
    marginals = (seated[:, layout.MARGINAL_END] - sizes).repeat(sizes) + _runs(sizes)
    groups, lanes = np.divmod(seat_of, WIDTH)
    # Rounding carries these into the last bit of the weights of a node's memories.
    skipped = seated[:, layout.FIRST_RECORD, None] + [layout.SKIPPED_CELL, layout.SKIPPED_TOTALS]

    def by_node(rows: slice | int) -> tuple[Integers, slice | int, Integers]:
        return groups, rows, lanes

    return {
        **{name: Array(records, (cells, at)) for name, at in _CELL_FIELDS.items()},
        **{f"total_{name}": Array(records, (totals, at)) for name, at in _CELL_FIELDS.items()},
        "skipped": Array(records, (skipped[..., None], FADING)),
        "marginals": Array(records, (marginals, lanes.repeat(sizes)), high=1),
        "configuration_sums": Array(records, (totals + 1, slice(SUMS)), low=-LARGEST),
        "sums": Array(states, by_node(slice(SUMS)), low=-LARGEST),
        "mixtures": Array(states, by_node(slice(layout.MIXTURE, layout.EVIDENCE))),
        "evidence": Array(states, by_node(slice(layout.EVIDENCE, layout.ONSET))),
        "onsets": Array(states, by_node(slice(layout.ONSET, None)), high=Seen.ROWS),
        "last_crossings": Array(states, by_node(layout.LAST_CROSSING), low=-1, high=Seen.ROWS),
    }


def _runs(lengths: Integers) -> Integers:
    """0, 1, 2, ... up to each length in turn."""
    starts: Integers = (np.cumsum(lengths) - lengths).repeat(lengths)
    return np.arange(len(starts)) - starts


def check_table(name: str, block: Floats, skipped: Floats, mixture: Floats, gain: Floats) -> None:
    cells, totals = block[:, : -layout.EXTRA_RECORDS], block[:, -layout.EXTRA_RECORDS]
    require(
        (totals[:, PRIOR] >= _LEAST_PRIOR).all()
        and (np.vstack([totals, skipped]) / gain <= MOST_COUNT).all()
        and _adds_up(totals, cells.sum(axis=1))
        and _adds_up(*skipped),
        f"the counts of {quoted(name)} are huge or do not add up",
    )
    require(
        _adds_up(mixture.sum(), 1.0), f"the weights of the memories of {quoted(name)} are wrong"
    )


def _adds_up(totals: Floats | float, sums: Floats | float) -> bool:
    return np.allclose(totals, sums, rtol=_ROUNDING, atol=1e-100)
