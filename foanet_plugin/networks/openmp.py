"""Works around two habits of the OpenMP threads that PyTorch and the stage kernels share.

They wait for one another by spinning, so that beside a busy process each small step can cost a
whole time slice. And a forked process waits for ever on threads that only its parent has.
"""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import torch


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
    set_openmp, set_mkl = _setter("omp_set_num_threads"), _setter("MKL_Set_Num_Threads_Local")
    set_openmp(1)
    mkl_threads = set_mkl(1)
    try:
        yield
    finally:
        set_openmp(threads)
        set_mkl(mkl_threads)


@cache
def _setter(name: str) -> Any:
    """A function in PyTorch's own libraries, or one that does nothing if this build has none."""
    return getattr(ctypes.CDLL(torch._C.__file__), name, int)
