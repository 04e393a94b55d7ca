"""Runs a stage's kernel on as many threads as PyTorch uses."""

import threading
from collections.abc import Callable
from typing import Any

import numba
import torch

from foanet_plugin.networks.openmp import guard_forks

# Numba's fallback thread pool aborts the process when two threads launch kernels at once.
_LAUNCH = threading.Lock()


def thread_count() -> int:
    """How many parts a kernel should split its work into."""
    return min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def launch(kernel: Callable[..., None], parts: int, *arguments: Any) -> None:
    """Call ``kernel(parts, *arguments)``.

    Given one part, a kernel stays off the thread pool. So it can run in a forked process, and
    beside other threads' kernels.
    """
    threads = torch.get_num_threads()
    if parts == 1:
        kernel(parts, *arguments)
    else:
        guard_forks()
        with _LAUNCH:
            numba.set_num_threads(parts)
            kernel(parts, *arguments)
    if torch.get_num_threads() != threads:  # Numba's start-up resets the shared OpenMP pool.
        torch.set_num_threads(threads)
