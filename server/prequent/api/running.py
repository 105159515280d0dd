"""Run a server: as this process's main job, or on a thread beside other work."""

import asyncio
import gc
import logging
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from prequent.api.server import Endpoints, serving
from prequent.encoding.batch import Batch
from prequent.encoding.encoder import Screening
from prequent.model.model import Model
from prequent.model.spec import Spec
from prequent.options import Options
from prequent.service.settings import Settings
from prequent.store.tokens import new_secret
from prequent_client import Client

_SPARE_FILES, _MACOS_MOST_FILES = 4096, 10_240
_OBJECTS_PER_COLLECTION = 700
"""Python 3.11's default, under which no garbage that holds large arrays can linger."""
_logger = logging.getLogger(__name__)


def _run(main: Coroutine[Any, Any, None]) -> None:
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop

        uvloop.run(main)


def _allow_open_files(settings: Settings) -> None:
    """A shell's soft limit, often 256 or 1,024, would let connections take the database's files."""
    if sys.platform == "win32":
        return
    import resource

    wanted = 2 * settings.max_connections + _SPARE_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return
    most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    for limit in (most, min(most, _MACOS_MOST_FILES)):
        with suppress(ValueError, OSError):  # macOS refuses some limits under its hard one
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(limit, soft), hard))
            break
    if (allowed := resource.getrlimit(resource.RLIMIT_NOFILE)[0]) < settings.max_connections:
        _logger.warning("the system allows %d open files, fewer than --max-connections", allowed)


def _load_kernels() -> None:
    """Load, or compile, all that a small batch needs, since those run on the event loop."""
    options = Options(rows_per_false_alert=10.0)  # a whole number would load another kernel
    model = Model.create(Spec(options, {"coin": ("heads", "tails")}))
    tosses = ["heads"] * 100 + ["tails"] * 20
    model.observe(Batch(len(tosses), {"coin": tosses}), Screening(), lambda *_: ())


def serve(settings: Settings, on_ready: Callable[[Endpoints], object]) -> None:
    """Serve until SIGTERM or Ctrl-C."""

    async def main() -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        async with serving(settings) as endpoints:
            _allow_open_files(settings)
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
            # Otherwise each full collection walks every object that the imports made.
            gc.freeze()
            gc.set_threshold(_OBJECTS_PER_COLLECTION)
            on_ready(endpoints)
            await stop.wait()

    _load_kernels()
    _run(main())


@contextmanager
def local(db: str | os.PathLike[str] | None = None) -> Iterator[Client]:
    # Whoever can open the database needs none of its tokens.
    with (
        in_thread(db, local_secret=(secret := new_secret())) as endpoints,
        Client(endpoints.grpc, token=secret, tls=False) as client,
    ):
        yield client


@contextmanager
def in_thread(
    db: str | os.PathLike[str] | None = None, local_secret: str = "", **given: Any
) -> Iterator[Endpoints]:
    """A server on a free port, with the `given` settings. With no `db`, it keeps nothing."""
    started: Future[Endpoints] = Future()
    stop: Future[None] = Future()

    async def main(settings: Settings) -> None:
        try:
            async with serving(settings, local_secret) as endpoints:
                started.set_result(endpoints)
                await asyncio.wrap_future(stop)
        except BaseException as error:
            if started.done():
                raise
            started.set_exception(error)

    with ExitStack() as stack:
        if db is None:
            db = Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="prequent-")), "local.db"
            )
        # The PREQUENT_* variables are another server's: a look at an old file must not page anyone.
        private: dict[str, Any] = {"db": os.fspath(db), "listen": "127.0.0.1:0", "http": "off"}
        settings = Settings(**private | given)
        thread = threading.Thread(target=_run, args=(main(settings),), name="prequent-server")
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set_result, None)
        yield started.result()
