"""Where to compute, and with how much memory."""

import ctypes
import platform

import psutil
import torch

from foanet_plugin.errors import FoanetError

CPU_BUDGET = 2.5e9
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or else a GPU if there is one."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise FoanetError(f"The device {name!r} cannot be used here. Try 'cpu'.") from error
    return device


def free_memory(device: torch.device) -> float:
    """Bytes that could be allocated now."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    return psutil.virtual_memory().available


def default_budget(device: torch.device) -> float:
    """Bytes that one image may take before it is worked on in bands."""
    return free_memory(device) / 2 if device.type == "cuda" else CPU_BUDGET


def keep_freed_memory() -> None:
    """Tell glibc to reuse large blocks, since faulting them in again costs more than using them.

    This affects the whole process, so only the command line does it.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**31 - 1)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        libc.mallopt(_M_ARENA_MAX, 1)  # A thread's own arena keeps no block above 64 MB.
