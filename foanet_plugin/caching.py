"""Keeps Numba's compiled kernels on disk, and loads them quickly."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _QuickCache(FunctionCache):
    """Loads machine code without first importing the whole compiler, which takes 0.3 seconds."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@cache
def _source_digest(folder: Path) -> str:
    """Of a folder's kernels, and of the one formula that they take from outside it."""
    sources = [*sorted(folder.glob("*.py")), Path(__file__).with_name("maps.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


def cached_kernel(**options: Any) -> Callable[[Any], Any]:
    """``njit`` for a kernel that Python calls. It releases the GIL.

    Numba's own cache watches only the kernel's file, and not those of the functions that it calls.
    """

    def compiled(function: Any) -> Any:
        folder = Path(function.__code__.co_filename).parent
        function.__qualname__ += f"_{_source_digest(folder)}"  # This names the cache's files.
        kernel = njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
            kernel._cache = _QuickCache(function)
        return kernel

    return compiled
