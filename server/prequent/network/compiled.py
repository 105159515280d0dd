"""How every kernel is compiled, and the array types that kernels take."""

import functools
import inspect
import re
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

from prequent.network.compiler import Compiler, Dispatcher

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Bits = NDArray[np.uint64]
Codes = NDArray[np.int16]
"""State numbers, one array row for each variable. Negative codes mark cells with no state."""

_LAYERS: tuple[str, ...] = ("network", "inference", "encoding", "structure", "imputation")
_LAYERS += ("mechanisms", "monitors", "diagnosis", "clock", "alerts", "model", "diff")
_FEEDS_KERNELS = re.compile(rb"@(inlined|subroutine|kernel|lean_kernel)|\nSTATE_BITS =")
_LONGEST_WAIT_SECONDS = 60  # for another process, which may have been suspended
_Function = TypeVar("_Function", bound=Callable[..., Any])


@functools.cache
def _fingerprint(folder: Path) -> int:
    """A checksum of the compiled code in a folder, and in the folders that it may import."""
    if not any(name in _LAYERS for name in folder.parts[-2:]):
        return 0  # a plugin's kernels
    nested = [folder]
    while nested[0].name not in _LAYERS:
        nested.insert(0, nested[0].parent)
    beneath = [nested[0].parent / name for name in _LAYERS[: _LAYERS.index(nested[0].name)]]
    sources = [source for each in beneath for source in sorted(each.rglob("*.py"))]
    sources += [source for each in nested for source in sorted(each.glob("*.py"))]
    codes = (path.read_bytes() for path in sources)
    return zlib.crc32(b"".join(filter(_FEEDS_KERNELS.search, codes)))


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's own fails the call when a file is damaged or cannot be opened. This one compiles."""

    @functools.cached_property
    def lock(self) -> FileLock:
        """Held by the process that is compiling the kernel."""
        return FileLock(f"{self._cache_file._index_path}.lock")

    @property
    def is_empty(self) -> bool:
        """Or stale, as after an upgrade."""
        with suppress(Exception):
            return not self._cache_file._load_index()
        return True

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except OSError:
            return None
        except Exception:  # unpickling can raise almost anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # it reads the index again, which may still be damaged
            if self.is_empty:
                # The index is written first. Stopped there, it must not name an older file.
                index = Path(self._cache_file._index_path)
                for older in index.parent.glob(f"{index.stem}.*.nbc"):
                    older.unlink()
            super().save_overload(sig, data)


class _Dispatcher(Dispatcher):
    def compile(self, sig: Any) -> Any:
        """If another process is at it, waiting is quicker, and leaves it the core."""
        with global_compiler_lock, ExitStack() as held:
            if isinstance(self._cache, _Cache):
                with suppress(OSError, NotImplementedError):  # too long, or no locks to be had
                    held.enter_context(self._cache.lock.acquire(_LONGEST_WAIT_SECONDS, 0.01))
            return super().compile(sig)


def _compiled(function: Callable[..., Any], **options: bool) -> Any:
    shared = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return _Dispatcher(function, targetoptions=shared | options, pipeline_class=Compiler)


def kernel(function: _Function, allocates: bool = True) -> _Function:
    """Compile a function that Python calls. It releases the GIL and checks no bounds."""
    # numba's cache misses edits to code inlined from other files, so name it after all of them.
    function.__qualname__ += f"_{_fingerprint(Path(inspect.getfile(function)).parent):x}"
    compiled = _compiled(function, nogil=True, _nrt=allocates)
    # Where no cache folder is writable, each process compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(_Function, compiled)


def lean_kernel(function: _Function) -> _Function:
    """A kernel that makes no arrays, and so need not count references in its inner loop."""
    return kernel(function, allocates=False)


def inlined(function: _Function) -> _Function:
    """Compile a function that only kernels call, into their bodies."""
    return cast(_Function, _compiled(function, no_cpython_wrapper=True, forceinline=True))


def subroutine(function: _Function) -> _Function:
    """Compile a function that only kernels call. It counts no references, so it cannot allocate."""
    return cast(_Function, _compiled(function, no_cpython_wrapper=True, _nrt=False))
