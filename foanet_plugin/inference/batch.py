"""Restores files. One bad file does not stop the others."""

import os
import stat
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from foanet_plugin import files
from foanet_plugin.errors import FoanetError, MediaError
from foanet_plugin.inference.device import among_others
from foanet_plugin.inference.planning import Plan, Task
from foanet_plugin.inference.provenance import Provenance
from foanet_plugin.inference.restorer import Restorer
from foanet_plugin.inference.steadying import Steadier
from foanet_plugin.jobs import threaded, track, worker_count
from foanet_plugin.media import images
from foanet_plugin.media.containers import PIPE
from foanet_plugin.media.pixels import Pixels

_HUGE_PIXELS = 50_000_000


class Outcome(NamedTuple):
    """How a task ended: restored, less what is ``lost``; ``kept`` from an earlier run; or not."""

    task: Task
    lost: Sequence[str] = ()
    kept: bool = False
    error: str = ""


def restore_files(
    restorer: Restorer, work: Plan, provenance: Provenance, overwrite: bool, steady: bool
) -> Iterator[Outcome]:
    """Do each task whose result is missing, and verify the other results.

    Images are decoded and encoded on several threads. The real-time network, given enough of them,
    computes each on its own thread too. Others need far more memory, and take one at a time.
    """
    stills = [task for task in work.tasks if not task.is_video]
    to_make = sum(overwrite or not os.path.lexists(task.target) for task in stills)
    side_by_side = restorer.is_light and to_make >= worker_count()
    computing, huge = threading.Lock(), threading.Lock()

    def restore(source: Path, pixels: Pixels, steadier: Steadier | None = None) -> Pixels:
        try:
            with among_others() if side_by_side else computing:
                return restorer(pixels, steadier=steadier)
        except MediaError as error:
            raise MediaError(f"Cannot restore {source}: {error}") from error

    def image(task: Task) -> list[str]:
        source, target = task
        images.check_suffix(target)
        with huge if prod(images.image_size(source)) > _HUGE_PIXELS else nullcontext():
            picture = images.read_picture(source)
            if not work.is_one_file and images.loses_alpha(picture, target):
                raise MediaError(
                    f"{source} has transparency, which {target} cannot keep. "
                    "Restore it alone, with -o NAME.png."
                )
            picture = replace(picture, pixels=restore(source, picture.pixels))
            return images.write_picture(target, picture)

    def video(task: Task) -> list[str]:
        from foanet_plugin.media.video import transcode

        def new_process() -> Callable[[Any], Any]:
            return partial(restore, task.source, steadier=Steadier() if steady else None)

        # An encoder has work for every core. A pipe's frames may need none, and are wanted at once.
        with among_others() if restorer.is_light and task.target != PIPE else nullcontext():
            return transcode(*task, new_process, takes_planes=restorer.is_light)

    def attempt(make: Callable[[Task], list[str]], task: Task) -> Outcome:
        try:
            if PIPE in task:
                return Outcome(task, make(task))
            if not stat.S_ISREG(task.source.stat().st_mode):
                raise MediaError(f"{task.source} is a pipe or device. Save it, or stream it by -.")
            if not overwrite and os.path.lexists(task.target):
                provenance.verify(task)
                return Outcome(task, kept=True)
            # A result that the user named needs no record: it is never kept.
            record = None if work.is_one_file else provenance.recorder(task)
            with files.made_from(task.source, record):
                return Outcome(task, make(task))
        except FoanetError as error:
            return Outcome(task, error=str(error))
        except BrokenPipeError:
            raise
        except OSError as error:
            return Outcome(task, error=unreadable(error))

    _prepare_folders(work)
    outcomes = threaded(partial(attempt, image), stills)
    yield from track(outcomes, "Restoring", len(stills)) if len(stills) > 1 else outcomes
    yield from (attempt(video, task) for task in work.tasks if task.is_video)


def unreadable(error: OSError) -> str:
    """The user's version of a failure to open a file or folder."""
    return f"Cannot read {error.filename}: {error.strerror}. Check it, and run again."


def _prepare_folders(work: Plan) -> None:
    for folder, source in work.folders.items():
        with suppress(OSError):  # Writing the first result there will name the fault.
            files.make_folder_like(folder, source)
    for folder in {task.target.parent for task in work.tasks} | set(work.folders):
        files.clear_leftovers(folder)
