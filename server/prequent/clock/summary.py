"""The sums of one closed span of event time, as they are kept for the long term."""

from dataclasses import dataclass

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
