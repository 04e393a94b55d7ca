"""Keeps compiled kernels on disk, under a name that changes with any of their source."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit


@cache
def _source_digest() -> str:
    """Of the kernels, and of the one formula that they take from outside their folder."""
    folder = Path(__file__).parent
    sources = [*sorted(folder.glob("*.py")), *folder.parent.glob("correction.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


def cached_kernel(**options: Any) -> Callable[[Any], Any]:
    """``njit`` for a kernel that Python calls. It releases the GIL.

    Numba's own cache watches only the kernel's file, and not those of the functions that it calls.
    """

    def compiled(function: Any) -> Any:
        function.__qualname__ += f"_{_source_digest()}"  # Numba names its cache files after this.
        try:
            return njit(nogil=True, cache=True, **options)(function)
        except RuntimeError:  # No folder is writable, so each process compiles for itself.
            return njit(nogil=True, **options)(function)

    return compiled
