"""numba compiles one kernel at a time, so each core gets a process, and they share its cache.

`uses.json` has the kernels that each kind of work adds, with their types. `make kernels` writes it.
"""

import gc
import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Collection
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from prequent.cli.kernels.signatures import from_json
from prequent.network.threads import CORES

USES = Path(__file__).with_name("uses.json")
WATCHING = "watching"
_SLOWEST = "prequent.mechanisms.dirichlet.kernel:learn"
_MOST_PROCESSES = 4
"""More would only wait for the slowest kernel."""


@cache
def uses() -> dict[str, dict[str, list[Any]]]:
    return dict(json.loads(USES.read_text()))


def has_a_cache() -> bool:
    return resolve_name(_SLOWEST).stats.cache_path is not None


def compile_if_new(use: str, advance: Callable[[str, float], None]) -> None:
    """After an install. Whatever else a command comes to need is compiled when it does."""
    if CORES > 1 and has_a_cache():
        kernels = (resolve_name(name) for name in uses()[use])
        if sum(kernel._cache.is_empty for kernel in kernels) > 1:
            compile_for([use], advance)


def compile_for(wanted: Collection[str], advance: Callable[[str, float], None]) -> None:
    kernels: dict[str, list[Any]] = {}
    for use in wanted:
        for name, signatures in uses()[use].items():
            kernels.setdefault(name, []).extend(signatures)
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(min(CORES, _MOST_PROCESSES), context, _begin)
    try:
        order = sorted(kernels, key=lambda name: name != _SLOWEST)
        finished = as_completed([pool.submit(_compile, name, kernels[name]) for name in order])
        for done in range(len(order)):
            advance("compiling kernels, only this once", done / len(order))
            next(finished).result()
    except BaseException:
        for process in multiprocessing.active_children():
            process.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _begin() -> None:
    def end_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    gc.disable()  # collecting takes a tenth of the compiler's time


def _compile(name: str, signatures: list[Any]) -> None:
    for signature in signatures:
        resolve_name(name).compile(tuple(map(from_json, signature)))
