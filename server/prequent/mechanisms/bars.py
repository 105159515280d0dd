"""The one null of every test for change: evidence must be sure, and beyond its usual peak."""

from prequent.network.compiled import inlined

BEYOND_USUAL = 3.0
"""Wander multiplies evidence by 1 + tau V, which the usual peak measures. Steady rows' peaks are
about a third of what is sure, so there this changes nothing."""
GROSS = 2.0
"""Evidence that goes on to this many times its bar is a fault's, and never raises the bar."""
MOST_RISE = 1.3
"""Any other is taken for wander, and raises the bar by no more than this."""


@inlined
def caution(rows: float, unsure_rows: float) -> float:
    """The factor on a bar, where the reference has had too few rows to show its wander."""
    return 1 + unsure_rows / max(rows, 1.0)
