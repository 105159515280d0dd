"""Lengths of time, as users write them."""

import re

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(rf"(\d{{1,12}}(?:\.\d+)?) ?({'|'.join(_SECONDS)})")
DURATION_UNITS = tuple(_SECONDS)


def duration(text: str) -> float | None:
    """The seconds in a text such as "7d" or "1.5 h"."""
    match = _DURATION.fullmatch(text)
    return float(match[1]) * _SECONDS[match[2]] if match else None
