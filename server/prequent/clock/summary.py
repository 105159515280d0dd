"""The sums of one closed span of event time, as they are kept for the long term."""

from dataclasses import dataclass

from prequent.clock.baselines import SUM
from prequent.clock.slices import ALL, VOLUME, Slices
from prequent.network.compiled import Floats

SPAN_SECONDS = 300


@dataclass(frozen=True)
class Summary:
    start: int
    """Seconds since 1970, and a multiple of SPAN_SECONDS. A span with no rows has no summary."""
    slices: tuple[tuple[str, str], ...]
    """Each one's column and value. The first is all the rows, and has neither."""
    measures: tuple[str, ...]
    """A number's column, "column=value" for a value's share, or "column=" for that of blanks."""
    rows: Floats
    """For each slice."""
    counts: Floats
    """Slices by measures: the rows that had a value for it."""
    sums: Floats
    """Slices by measures, with numbers in their own units."""


def take(span: Floats, slices: Slices, start: float) -> list[Summary]:
    """Empty the span. It has no summary if it had no rows."""
    if not span[SUM, ALL, VOLUME]:
        return []
    places, labels, measures, names = slices.listed
    rows, (counts, sums) = span[SUM, places, VOLUME], span.take(places, 1).take(measures, 2)
    span[:] = 0.0
    return [Summary(int(start), labels, names, rows, counts, sums)]
