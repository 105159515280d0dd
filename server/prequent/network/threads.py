"""Spread pieces of compiled work over the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import TypeVar

import joblib

_Piece = TypeVar("_Piece")
_Result = TypeVar("_Result")
CORES: int = joblib.cpu_count()
"""Those that this process may use, within its affinity and its container's quota."""


def share_out(
    pool: Executor | None, work: Callable[[_Piece], _Result], pieces: Sequence[_Piece]
) -> list[_Result]:
    """The results, in any order. The caller works too, so a busy pool delays nothing."""
    left = iter(pieces)

    def take() -> list[_Result]:
        return [work(piece) for piece in left]

    helpers = [pool.submit(take) for _ in range(min(CORES, len(pieces)) - 1)] if pool else []
    results = take()
    for helper in helpers:
        if not helper.cancel():
            results += helper.result()
    return results
