"""A column's values before an alert's onset, against those during it, in their own units."""

from itertools import pairwise

import numpy as np

from prequent.diagnosis.sentences import figures
from prequent.encoding.batch import Batch
from prequent.encoding.design import Design
from prequent.network.compiled import Flags, Floats
from prequent.service.traces.measures import (
    BLANK,
    Measure,
    Reading,
    counts_of,
    is_number,
    numbers_of,
)
from prequent_client.v1.traces_pb2 import Trace

_RANGES, _MOST_LABELS = 32, 64
_TAIL = 0.005
_WIDE_RATIO = 50


def add_distribution(
    trace: Trace, measure: Measure, design: Design, batch: Batch, sides: tuple[Flags, Flags]
) -> None:
    is_of_blanks = bool(measure.hit and measure.hit.states == (BLANK,))
    if is_number(design, measure.column) and measure.reading is Reading.VALUE:
        numbers = numbers_of(measure.column, batch)
        if is_of_blanks:
            trace.shares.labels.extend(["filled", BLANK])
            for counts, side in zip((trace.shares.before, trace.shares.after), sides, strict=True):
                counts.extend(np.bincount(np.isnan(numbers[side]), minlength=2).tolist())
        else:
            _add_histogram(trace, *(numbers[side & ~np.isnan(numbers)] for side in sides))
        return
    labels, before, during = counts_of(measure, batch, *sides)
    moves = np.abs(during / max(during.sum(), 1) - before / max(before.sum(), 1))
    kept = sorted(np.argsort(-moves, kind="stable")[:_MOST_LABELS].tolist(), key=labels.__getitem__)
    trace.shares.labels.extend(labels[place] for place in kept)
    trace.shares.before.extend(before[kept].tolist())
    trace.shares.after.extend(during[kept].tolist())
    if len(kept) < len(labels):
        trace.shares.labels.append("all others")
        trace.shares.before.append(int(before.sum() - before[kept].sum()))
        trace.shares.after.append(int(during.sum() - during[kept].sum()))


def _add_histogram(trace: Trace, before: Floats, during: Floats) -> None:
    if not (len(before) and len(during)):
        return
    ends = [np.quantile(side, [_TAIL, 1 - _TAIL], method="nearest") for side in (before, during)]
    low, high = float(np.min(ends)), float(np.max(ends))
    are_whole = all((side == side.round()).all() for side in (before, during))
    if not np.isfinite(high - low):
        return
    if low > 0 and high > _WIDE_RATIO * low and not (are_whole and low < _RANGES):
        trace.is_logarithmic, edges = True, np.geomspace(low, high, _RANGES + 1)
    elif are_whole or low == high:
        # Each range holds as many whole numbers, and lies around them.
        width = max(np.ceil((high - low + 1) / _RANGES), 1)
        edges = low - 0.5 + width * np.arange((high - low) // width + 2)
    else:
        edges = np.linspace(low, high, _RANGES + 1)
    trace.edges.extend(edges.tolist())
    trace.shares.labels.extend(f"{a} to {b}" for a, b in pairwise(figures(*edges.tolist())))
    for counts, side in ((trace.shares.before, before), (trace.shares.after, during)):
        places = np.searchsorted(edges[1:-1], side, "right")
        counts.extend(np.bincount(places, minlength=len(edges) - 1).tolist())
