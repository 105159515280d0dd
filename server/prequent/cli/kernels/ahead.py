"""numba compiles one kernel at a time, so each core gets a process, and they share its cache.

`uses.json` has the kernels that each kind of work adds, with their types. `make kernels` writes it.
"""

import gc
import json
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from multiprocessing.process import BaseProcess
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from numba.core import event

from prequent.cli.kernels.signatures import from_json
from prequent.errors import JobCancelled
from prequent.network.threads import CORES

USES = Path(__file__).with_name("uses.json")
WATCHING = ("watching", "watching slices and blanks")
_SLOWEST = "prequent.mechanisms.dirichlet.kernel:learn"
_MOST_PROCESSES = 4
"""More would only wait for the slowest kernel."""
_SPAWNING = multiprocessing.get_context("spawn")
_COMPILING = "numba:compile"
_STATUS = "compiling kernels, only this once"

_Kernels = dict[str, list[Any]]
_Advance = Callable[[str, float], None]


@cache
def uses() -> dict[str, _Kernels]:
    return dict(json.loads(USES.read_text()))


def has_a_cache() -> bool:
    return resolve_name(_SLOWEST).stats.cache_path is not None


def _kernels_for(wanted: Iterable[str]) -> _Kernels:
    """With their signatures, the slowest first."""
    kernels: _Kernels = {}
    for use in wanted:
        for name, signatures in uses()[use].items():
            kernels.setdefault(name, []).extend(signatures)
    return dict(sorted(kernels.items(), key=lambda item: item[0] != _SLOWEST))


class _Helpers(event.Listener):  # type: ignore[misc]
    """They start once this process has had to compile a kernel on the list, if not before."""

    def __init__(self, wanted: Collection[str], advance: _Advance) -> None:
        self._wanted, self._advance = wanted, advance
        self.is_needed = False
        self._processes: list[BaseProcess] = []

    @cached_property
    def _listed(self) -> list[Any]:
        return list(map(resolve_name, _kernels_for(self._wanted)))

    def start(self) -> None:
        was_needed, self.is_needed = self.is_needed, True
        if was_needed or not has_a_cache():
            return
        for _ in range(min(CORES, _MOST_PROCESSES) - 1):
            process = _SPAWNING.Process(target=_help, args=[_kernels_for(self._wanted)])
            with suppress(OSError):  # this process can do without
                process.start()
                self._processes.append(process)

    def stop(self) -> None:
        for process in self._processes:
            process.kill()
            process.join()

    def on_start(self, compiling: Any) -> None:
        if compiling.data["dispatcher"] in self._listed:
            self.start()
            ready = sum(bool(kernel.overloads) for kernel in self._listed)
            self._advance(_STATUS, ready / len(self._listed))

    def on_end(self, compiling: Any) -> None:
        pass


class _Refusal(event.Listener):  # type: ignore[misc]
    def on_start(self, compiling: Any) -> None:
        raise JobCancelled("the command was interrupted")

    def on_end(self, compiling: Any) -> None:
        pass


@contextmanager
def compiling_ahead(wanted: Collection[str], advance: _Advance) -> Iterator[None]:
    """After an install, the other cores compile what the block is likely to call, while it lasts.

    The block compiles whatever it comes to first, and waits for nothing that it never calls.
    """
    helpers = _Helpers(wanted, advance)
    try:
        if has_a_cache() and resolve_name(_SLOWEST)._cache.is_empty:
            helpers.start()
        with event.install_listener(_COMPILING, helpers):
            yield
    except KeyboardInterrupt:
        if helpers.is_needed:
            # The command is ending, and its server would first compile all that a batch needs.
            logging.disable()  # that batch now fails, which is no news
            event.register(_COMPILING, _Refusal())
        raise
    finally:
        helpers.stop()


def _help(kernels: _Kernels) -> None:
    _begin()
    for name, signatures in kernels.items():
        # One that is locked is another process's, and one that cannot be is left to its caller.
        with suppress(OSError, NotImplementedError), resolve_name(name)._cache.lock.acquire(0):
            _compile(name, signatures)


def compile_for(wanted: Collection[str], advance: _Advance) -> None:
    kernels = _kernels_for(wanted)
    pool = ProcessPoolExecutor(min(CORES, _MOST_PROCESSES), _SPAWNING, _begin)
    try:
        finished = as_completed([pool.submit(_compile, *kernel) for kernel in kernels.items()])
        for done in range(len(kernels)):
            advance(_STATUS, done / len(kernels))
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
