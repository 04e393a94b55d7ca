"""Decides which output each input goes to, before anything is written."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from foanet_plugin import files
from foanet_plugin.errors import FoanetError, examples
from foanet_plugin.media.containers import PIPE, VIDEO_CONTAINERS
from foanet_plugin.media.formats import HEIF_SUFFIXES, IMAGE_SUFFIXES, RAW_SUFFIXES
from foanet_plugin.media.images import added_suffix

WRITTEN = IMAGE_SUFFIXES | set(VIDEO_CONTAINERS)
SUFFIXES = WRITTEN | HEIF_SUFFIXES | RAW_SUFFIXES


class Task(NamedTuple):
    """One file to restore."""

    source: Path
    target: Path

    @property
    def is_video(self) -> bool:
        """By the source's extension or, if that says nothing, the target's. A pipe holds video."""
        path = self.source if self.source.suffix.lower() in SUFFIXES else self.target
        return PIPE in self or path.suffix.lower() in VIDEO_CONTAINERS


@dataclass
class Plan:
    """The tasks, and what the input folders hold besides."""

    tasks: list[Task] = field(default_factory=list)
    #: Whether the user named the result itself, and not a folder for it.
    is_one_file: bool = False
    #: Each folder of results, parents first, and the input folder that it mirrors.
    folders: dict[Path, Path] = field(default_factory=dict)
    #: How many files were passed over, by extension.
    skipped: Counter[str] = field(default_factory=Counter)
    #: The errors of folders that could not be listed.
    unreadable: list[OSError] = field(default_factory=list)

    def describe_skipped(self) -> str:
        """A sentence on the files that were passed over, if there are any."""
        counts = ", ".join(f"{n} {x or 'without extension'}" for x, n in self.skipped.most_common())
        hint = ' Raw files need: pip install ".[raw]"' if RAW_SUFFIXES & set(self.skipped) else ""
        return counts and f"Skipped {self.skipped.total()} other file(s): {counts}.{hint}"


def plan(inputs: Sequence[Path], out: str, overwrite: bool) -> Plan:
    """Mirror files and folders under ``out``, or send one file to the file ``out``."""
    if missing := [path for path in inputs if path != PIPE and not os.path.lexists(path)]:
        raise FoanetError(f"There is no file or folder {examples(missing)}. Check the path.")
    target = Path(out)
    if out == str(PIPE):
        return _one_stream(inputs, PIPE)
    if PIPE in inputs:
        if os.path.lexists(target) and not overwrite:
            raise FoanetError(f"{target} exists. Pass --overwrite to replace it.")
        return _one_stream(inputs, target)
    names_file = bool(target.suffix[1:].isalnum()) and not target.is_dir() and out[-1] not in "/\\"
    if names_file and len(inputs) == 1 and not inputs[0].is_dir():
        tasks = [Task(inputs[0], target)]
        _protect_inputs(tasks)
        if os.path.lexists(target) and not overwrite:
            raise FoanetError(f"{target} exists. Pass --overwrite to replace it.")
        return Plan(tasks, is_one_file=True)
    if target.is_file() or (names_file and target.suffix.lower() in SUFFIXES):
        raise FoanetError(f"{target} names a file, but there are several inputs. Name a folder.")
    work, nest = Plan(), len(inputs) > 1
    mirrored = [t for path in dict.fromkeys(inputs) for t in _mirror(path, target, nest, work)]
    if not mirrored and work.unreadable:
        raise work.unreadable[0]
    if not mirrored:
        known = ", ".join(sorted(SUFFIXES - RAW_SUFFIXES))
        found = f"{examples(inputs)} holds no images or videos ({known}). {work.describe_skipped()}"
        raise FoanetError(found.strip())
    work.tasks = _with_written_names(mirrored)
    _protect_inputs(work.tasks)
    sources: dict[Path, Path] = {}
    for source, result in mirrored:
        if (other := sources.setdefault(result, source)) != source:
            raise FoanetError(
                f"{other} and {source} would both become {result}. Restore them apart."
            )
    return work


def _one_stream(inputs: Sequence[Path], target: Path) -> Plan:
    source = inputs[0]
    is_video = source == PIPE or (source.is_file() and source.suffix.lower() in VIDEO_CONTAINERS)
    if len(inputs) > 1 or not is_video:
        raise FoanetError(f"A pipe carries one video, and not {examples(inputs)}. Use files.")
    for descriptor, path, name in ((0, source, "input"), (1, target, "output")):
        if path == PIPE and os.isatty(descriptor):
            raise FoanetError(f"Standard {name} is a terminal. Join it to ffmpeg with a pipe.")
    return Plan([Task(source, target)], is_one_file=True)


def _mirror(path: Path, out: Path, nest: bool, work: Plan) -> Iterator[Task]:
    """Each input's task, under its own name. ``work`` is told of all else."""
    if not path.is_dir():
        yield Task(path, out / path.name)
        return
    home = out / Path(os.path.abspath(path)).name if nest else out
    if home.resolve() == path.resolve():
        raise FoanetError(f"The results would replace the originals in {path}. Choose another -o.")
    skip = None if out.resolve() in path.resolve().parents else out
    read = SUFFIXES if find_spec("rawpy") else SUFFIXES - RAW_SUFFIXES
    for file in files.walk(path, None, skip, work.unreadable.append):
        if file.suffix.lower() not in read:
            work.skipped[file.suffix.lower()] += 1
            continue
        relative = file.relative_to(path)
        work.folders |= {home / parent: path / parent for parent in reversed(relative.parents)}
        yield Task(file, home / relative)


def _with_written_names(tasks: Sequence[Task]) -> list[Task]:
    """A format that is not written gets an extension added, and again while that name is taken."""
    # Some file systems ignore letter case.
    taken = {str(path).lower() for task in tasks for path in (task.target, *task.target.parents)}
    named = []
    for source, target in tasks:
        if target.suffix.lower() not in WRITTEN:
            suffix = added_suffix(source) if source.is_file() else ".jpg"
            while str(target).lower() in taken:
                target = target.with_name(target.name + suffix)
            taken.add(str(target).lower())
        named.append(Task(source, target))
    return named


def _protect_inputs(tasks: Sequence[Task]) -> None:
    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    sources = {identity(source) for source, _ in tasks if os.path.exists(source)}
    if hit := [path for _, path in tasks if os.path.exists(path) and identity(path) in sources]:
        raise FoanetError(f"The result would replace the input {examples(hit)}. Choose another -o.")
