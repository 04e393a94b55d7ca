"""Restores files. One bad file does not stop the others."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path

import torch

from foanet_plugin.errors import FoanetError, MediaError
from foanet_plugin.inference.planning import Task
from foanet_plugin.inference.restorer import Restorer
from foanet_plugin.inference.steadying import Steadier
from foanet_plugin.jobs import threaded, track, worker_count
from foanet_plugin.media.images import check_suffix, image_size, read_picture, write_picture
from foanet_plugin.media.pixels import Pixels

_HUGE_PIXELS = 50_000_000


def restore_files(
    restorer: Restorer, tasks: Sequence[Task], steady: bool = True
) -> Iterator[FoanetError | None]:
    """Do each task, yielding its error or None.

    Images are decoded and encoded on several threads. The real-time network, given enough of them,
    computes each on its own thread too. Others need far more memory, and take one at a time.
    """
    images = [task for task in tasks if not task.is_video]
    side_by_side = restorer.is_light and len(images) >= worker_count()
    computing, huge = threading.Lock(), threading.Lock()

    def restore(source: Path, pixels: Pixels, steadier: Steadier | None = None) -> Pixels:
        try:
            with nullcontext() if side_by_side else computing:
                return restorer(pixels, steadier=steadier)
        except MediaError as error:
            raise MediaError(f"Cannot restore {source}: {error}") from error

    def image(task: Task) -> None:
        check_suffix(task.target)
        with huge if prod(image_size(task.source)) > _HUGE_PIXELS else nullcontext():
            picture = read_picture(task.source)
            picture = replace(picture, pixels=restore(task.source, picture.pixels))
            write_picture(task.target, picture)

    def video(task: Task) -> None:
        from foanet_plugin.media.video import transcode

        transcode(
            *task, lambda: partial(restore, task.source, steadier=Steadier() if steady else None)
        )

    def attempt(task: Task) -> FoanetError | None:
        try:
            (video if task.is_video else image)(task)
        except FoanetError as error:
            return error
        return None

    with _one_torch_thread() if side_by_side else nullcontext():
        outcomes = threaded(attempt, images)
        yield from track(outcomes, "Restoring", len(images)) if len(images) > 1 else outcomes
    yield from map(attempt, (task for task in tasks if task.is_video))


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
