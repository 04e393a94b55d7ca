"""Works around two habits of the OpenMP threads that PyTorch and the stage kernels share.

They wait for one another by spinning, so that beside a busy process each small step can cost a
whole time slice. And a forked process waits for ever on threads that only its parent has.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import torch

_CROWDING = threading.Lock()


@cache
def guard_forks() -> None:
    """From now on, a forked process computes on one thread, as a data loader's workers do."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=partial(torch.set_num_threads, 1))


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep PyTorch's work on the calling thread. Other threads keep their own settings.

    ``torch.set_num_threads`` would reach new threads too, and rebuild a pool each time.
    """
    threads = torch.get_num_threads()
    set_openmp, set_mkl = _function("omp_set_num_threads"), _function("MKL_Set_Num_Threads_Local")
    set_openmp(1)
    mkl_threads = set_mkl(1)
    try:
        yield
    finally:
        set_openmp(threads)
        set_mkl(mkl_threads)


@contextmanager
def brief_spinning() -> Iterator[None]:
    """Make waiting threads sleep almost at once, as ``OMP_WAIT_POLICY=passive`` would.

    That variable is read only when PyTorch is imported. But GNU OpenMP documents the same
    behaviour whenever it has more threads than cores, so a side thread holds some idle ones.
    """
    threads = torch.get_num_threads()
    wanted = threads > 1 and sys.platform == "linux" and "OMP_WAIT_POLICY" not in os.environ
    if not (wanted and _CROWDING.acquire(blocking=False)):
        yield
        return
    done, idle = threading.Event(), max(len(os.sched_getaffinity(0)) - threads, 0) + 2

    def hold() -> None:
        if (parallel := _function("GOMP_parallel")) is not int:
            parallel(_function("omp_get_thread_num"), None, idle, 0)  # Any harmless function.
        done.wait()  # The team ends with this thread.

    try:
        threading.Thread(target=hold, daemon=True).start()
        yield
    finally:
        done.set()
        _CROWDING.release()


@cache
def _function(name: str) -> Any:
    """A function in PyTorch's own libraries, or one that does nothing if this build has none."""
    return getattr(ctypes.CDLL(torch._C.__file__), name, int)
