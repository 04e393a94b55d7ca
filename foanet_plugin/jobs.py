"""Long jobs: running them on threads in bounded memory, and reporting their progress."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

#: Draws progress bars. The command line sets it; as a library the package draws nothing.
progress_bar: Callable[[Iterable[Any], str, int | None], Iterable[Any]] | None = None


def track[T](items: Iterable[T], description: str, total: int | None) -> Iterable[T]:
    """Pass items through a progress bar, if there is one."""
    return progress_bar(items, description, total) if progress_bar else items


def usable_cores() -> int:
    """How many cores this process may run on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


def worker_count() -> int:
    """Threads for reading and writing images: the usable cores, up to eight."""
    return min(usable_cores(), 8)


def threaded[T, R](
    function: Callable[[T], R], items: Iterable[T], workers: int = 0
) -> Generator[R]:
    """Like ``map``, in order, on threads that run only a few items ahead of the reader."""
    workers = workers or worker_count()
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
