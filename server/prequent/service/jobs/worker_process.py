"""The program that a worker process runs: one task after another, until its server has gone."""

import logging
import os
import pickle
import queue
import sys
import threading
import time
from contextlib import suppress
from typing import IO, Any

from prequent.errors import INTERNAL_ERROR, LimitExceeded, PrequentError
from prequent.plugin.registry import Registry
from prequent.service.jobs.worker_pool import DONE, FAILED, PROGRESS, READY

_REPORT_SECONDS = 0.05
_NICENESS = 10
"""Ingest comes first."""


def _listen(pipe: IO[bytes], tasks: "queue.SimpleQueue[Any]") -> None:
    try:
        while True:
            tasks.put(pickle.load(pipe))
    finally:
        os._exit(0)  # even in the middle of a task


def main() -> None:
    # The pipes move aside, so that a plugin which prints or reads cannot break them.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with suppress(AttributeError):
        os.nice(_NICENESS)
    logging.disable(logging.WARNING)  # the server has reported the packages that fail to load
    registry = Registry.load(without=sys.argv[1:])
    tasks, reported_at = queue.SimpleQueue[Any](), 0.0
    threading.Thread(target=_listen, args=(incoming, tasks), daemon=True).start()

    def send(kind: int, value: object) -> None:
        try:
            outgoing.write(pickle.dumps((kind, value), pickle.HIGHEST_PROTOCOL))
            outgoing.flush()
        except BrokenPipeError:
            os._exit(0)  # the server has gone, and no plugin is to blame

    def report(progress: float) -> None:
        nonlocal reported_at
        if progress and time.monotonic() > reported_at + _REPORT_SECONDS:
            reported_at = time.monotonic()
            send(PROGRESS, progress)

    def run(function: Any, arguments: tuple[Any, ...]) -> None:
        send(READY, None)
        try:
            send(DONE, function(registry, report, *arguments))
        except PrequentError as error:
            send(FAILED, error)
        except MemoryError:
            send(FAILED, LimitExceeded("the work ran out of memory"))
        except Exception:
            logging.exception("a worker's task failed")
            send(FAILED, PrequentError(INTERNAL_ERROR))
        sys.stdout.flush()

    while True:
        run(*tasks.get())


if __name__ == "__main__":
    main()
