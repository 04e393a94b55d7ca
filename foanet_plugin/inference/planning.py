"""Decides which output each input goes to, before anything is written."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from foanet_plugin import files
from foanet_plugin.errors import FoanetError, examples
from foanet_plugin.media.containers import VIDEO_CONTAINERS
from foanet_plugin.media.formats import IMAGE_SUFFIXES

SUFFIXES = IMAGE_SUFFIXES | set(VIDEO_CONTAINERS)


class Task(NamedTuple):
    """One file to restore."""

    source: Path
    target: Path

    @property
    def is_video(self) -> bool:
        """By the source's extension or, if that says nothing, the target's."""
        path = self.source if self.source.suffix.lower() in SUFFIXES else self.target
        return path.suffix.lower() in VIDEO_CONTAINERS


def plan(inputs: Sequence[Path], out: str, overwrite: bool) -> list[Task]:
    """Mirror files and folders under ``out``, or send one file to the file ``out``."""
    if missing := [path for path in inputs if not path.exists()]:
        raise FoanetError(f"There is no file or folder {examples(missing)}. Check the path.")
    target = Path(out)
    names_file = bool(target.suffix[1:].isalnum()) and not target.is_dir() and out[-1] not in "/\\"
    if names_file and len(inputs) == 1 and inputs[0].is_file():
        tasks = [Task(inputs[0], target)]
        _protect_inputs(tasks)
        if target.exists() and not overwrite:
            raise FoanetError(f"{target} exists. Pass --overwrite to replace it.")
        return tasks
    if target.is_file() or (names_file and target.suffix.lower() in SUFFIXES):
        raise FoanetError(f"{target} names a file, but there are several inputs. Name a folder.")
    tasks = [task for path in inputs for task in _mirror(path, target, nest=len(inputs) > 1)]
    if not tasks:
        raise FoanetError(
            f"{examples(inputs)} holds no images or videos ({', '.join(sorted(SUFFIXES))})."
        )
    tasks = list(dict.fromkeys(tasks))
    _protect_inputs(tasks)
    sources: dict[Path, Path] = {}
    for source, result in tasks:
        if (other := sources.setdefault(result, source)) != source:
            raise FoanetError(
                f"{other} and {source} would both become {result}. Restore them apart."
            )
    return tasks


def _mirror(path: Path, out: Path, nest: bool) -> list[Task]:
    if path.is_file():
        return [Task(path, out / path.name)]
    home = out / Path(os.path.abspath(path)).name if nest else out
    if home.resolve() == path.resolve():
        raise FoanetError(f"The results would replace the originals in {path}. Choose another -o.")
    skip = None if out.resolve() in path.resolve().parents else out
    return [Task(file, home / file.relative_to(path)) for file in files.walk(path, SUFFIXES, skip)]


def _protect_inputs(tasks: Sequence[Task]) -> None:
    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    sources = {identity(task.source) for task in tasks if task.source.exists()}
    if hit := [t.target for t in tasks if t.target.exists() and identity(t.target) in sources]:
        raise FoanetError(f"The result would replace the input {examples(hit)}. Choose another -o.")
