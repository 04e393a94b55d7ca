"""Where to compute, and with how much memory. PyTorch is imported only where it is needed."""

import ctypes
import logging
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from foanet_plugin.errors import FoanetError
from foanet_plugin.jobs import usable_cores

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

CPU_BUDGET = 2.5e9
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_DRIVERS = "/dev/nvidiactl", "/dev/kfd", "/dev/dxg", "/dev/nvmap"  # NVIDIA, AMD, WSL and Jetson.
# PyTorch's CPU allocator, CUDA's libraries and ONNX Runtime raise general errors with these words.
_NO_MEMORY = (
    "out of memory",
    "can't allocate memory",
    "not enough memory",
    "failed to allocate",
    "bad_alloc",
    "alloc_failed",
)

_among_others = ContextVar("among_others", default=False)


def has_gpu() -> bool:
    """Whether PyTorch sees a GPU. Where there is no driver, it is not imported to ask."""
    if sys.platform != "win32" and not any(map(os.path.exists, _DRIVERS)):
        return False
    import torch

    return torch.cuda.is_available()


@contextmanager
def among_others() -> Iterator[None]:
    """Compute on the calling thread alone, because others have work for every core."""
    token = _among_others.set(True)
    try:
        yield
    finally:
        _among_others.reset(token)


def compute_threads() -> int:
    """As many as PyTorch uses if it is imported; or else ``OMP_NUM_THREADS``, or the cores."""
    if _among_others.get():
        return 1
    if count := getattr(sys.modules.get("torch"), "get_num_threads", None):
        return count()
    stated = os.environ.get("OMP_NUM_THREADS", "")
    return (stated.isdecimal() and int(stated)) or usable_cores()


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """The named device; or else a GPU, if there is one that this PyTorch can compute on."""
    import torch

    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.ones(1, device=device).add_(1).item()  # Too old a GPU fails only at a kernel.
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).strip().partition("\n")[0][:150]
        if name:
            raise FoanetError(
                f"The device {str(name)!r} cannot be used here ({reason}). Try 'cpu'."
            ) from error
        log.warning("Using the CPU, as this PyTorch cannot compute on the GPU (%s).", reason)
        return torch.device("cpu")
    return device


def is_out_of_memory(error: BaseException) -> bool:
    """Whether a smaller job might have succeeded."""
    by_type = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
    return by_type or any(words in str(error).lower() for words in _NO_MEMORY)


def free_memory(device: torch.device) -> float:
    """Bytes that could be allocated now."""
    import psutil
    import torch

    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    return psutil.virtual_memory().available + _freed_in_heap()


def _freed_in_heap() -> int:
    """Bytes that glibc keeps for reuse, which the system counts as taken."""

    class Usage(ctypes.Structure):
        _fields_ = [("sizes", ctypes.c_size_t * 10)]  # Its struct mallinfo2.

    if sys.platform != "linux" or not (usage := getattr(ctypes.CDLL(None), "mallinfo2", None)):
        return 0
    usage.restype = Usage
    return usage().sizes[8]


def default_budget(device: torch.device) -> float:
    """Bytes that one image may take before it is worked on in parts."""
    return free_memory(device) / 2 if device.type == "cuda" else CPU_BUDGET


def keep_freed_memory() -> None:
    """Tell glibc to reuse large blocks, since faulting them in again costs more than using them.

    This affects the whole process, so only the command line does it.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)  # Before 2.35, M_MMAP_THRESHOLD cannot pass 32 MB.
        libc.mallopt(_M_TRIM_THRESHOLD, -1)  # Never.
        libc.mallopt(_M_ARENA_MAX, 1)  # A thread's own arena keeps no block above 64 MB.
