"""A run's folder: its lock and its checkpoints."""

import io
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from foanet_plugin import files
from foanet_plugin.errors import TrainingError, WeightsError
from foanet_plugin.pth import read_checkpoint
from foanet_plugin.weights.stored import CHECKPOINT_VERSION, check_version

log = logging.getLogger(__name__)

_ORPHAN_SECONDS = 7  # Data workers of a killed run can hold its lock for five seconds.


class WorkDir:
    """Checkpoints are ``iter_N.pth`` or ``epoch_N.pth``; the best weights, ``best.safetensors``."""

    def __init__(self, path: Path) -> None:
        self.path, self.best = path, path / "best.safetensors"
        self._pointer = path / "last_checkpoint"  # Where MMEngine looks for the newest.

    @contextmanager
    def claimed(self, resume: bool) -> Iterator[None]:
        """Hold the folder against other processes. A new run needs one without results."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path.resolve() / ".lock", is_singleton=True)
        was_held = lock.is_locked  # By the command, when its hook asks too.
        try:
            lock.acquire(timeout=_ORPHAN_SECONDS)
        except Timeout as error:
            raise TrainingError(
                f"Another run is using {self.path}. Stop it, or choose another --work-dir."
            ) from error
        try:
            if not resume and (self.checkpoints() or self.best.exists()):
                raise TrainingError(
                    f"{self.path} holds another run's checkpoints. "
                    "Continue that run with --resume, or choose another --work-dir."
                )
            for leftover in self.path.glob(f".*{files.PARTIAL}"):
                leftover.unlink()
            yield
        finally:
            lock.release(force=not was_held)

    def checkpoints(self) -> list[Path]:
        """Oldest first. One with another name is found only through MMEngine's pointer."""
        if numbered := self._numbered():
            return numbered
        last = (
            Path(os.fsdecode(self._pointer.read_bytes()).strip())
            if self._pointer.exists()
            else None
        )
        return (
            [path for path in (self.path / last.name, last) if path.is_file()][:1] if last else []
        )

    def save(self, name: str, checkpoint: dict[str, Any]) -> None:
        """Write, sync and rename."""
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)
        files.write(self.path / name, buffer.getbuffer(), durable=True)
        files.write(self._pointer, os.fsencode((self.path / name).resolve()))

    def prune(self, keep: int) -> None:
        """Delete all but the newest ``keep``; below 1, delete none."""
        for path in self._numbered()[:-keep] if keep > 0 else []:
            path.unlink()

    def newest(self) -> Path | None:
        """The newest whole checkpoint, if there are any. Damaged newer ones are set aside."""
        damaged: dict[Path, WeightsError] = {}
        for path in reversed(self.checkpoints()):
            try:
                checkpoint = read_checkpoint(path)
            except WeightsError as error:
                damaged[path] = error
                continue
            _check_resumable(path, checkpoint)
            for other, problem in damaged.items():
                log.warning("%s It is now %s.", problem, other.rename(f"{other}.damaged").name)
            log.info("Resuming from %s", path)
            return path
        if damaged:
            raise TrainingError(
                f"No checkpoint in {self.path} is whole. {next(iter(damaged.values()))} "
                "To start again, choose another --work-dir."
            )
        log.info("There is nothing to resume in %s: starting a new run.", self.path)
        return None

    def chosen(self, path: Path) -> Path:
        """The checkpoint that a user named, or the newest in a folder, if it may go on here."""
        path = path.expanduser()
        if path.is_dir():
            path = (WorkDir(path).checkpoints() or [path])[-1]
        if not path.is_file():
            raise TrainingError(
                f"There is no checkpoint {path}.{_instead(path) or ' Check the path.'}"
            )
        _check_resumable(path, {} if path.suffix == ".safetensors" else read_checkpoint(path))
        here = self.checkpoints() or [best for best in [self.best] if best.exists()]
        if here and not here[-1].samefile(path):
            raise TrainingError(
                f"Continuing from {path} would replace {here[-1]}. Choose another --work-dir, or "
                "continue from that with --resume alone."
            )
        log.info("Resuming from %s", path)
        return path

    def _numbered(self) -> list[Path]:
        names = (re.fullmatch(r"(iter|epoch)_(\d+)", p.stem) for p in self.path.glob("*.pth"))
        ordered = sorted(filter(None, names), key=lambda name: (name[1] == "epoch", int(name[2])))
        return [self.path / f"{name[0]}.pth" for name in ordered]


def _check_resumable(path: Path, checkpoint: Any) -> None:
    parts = checkpoint if isinstance(checkpoint, dict) else {}
    version = parts.get("meta", {}).get("foanet_checkpoint")
    if version is None or "optimizer" not in parts or "run" not in parts:
        raise TrainingError(
            f"{path} holds only weights, or is from another program, and cannot be resumed."
            f"{_instead(path)} To start a new run from it, use --weights and another --work-dir."
        )
    check_version(path, version, CHECKPOINT_VERSION)


def _instead(path: Path) -> str:
    others = WorkDir(path.parent).checkpoints()
    return f" The newest checkpoint there is {others[-1]}." if others and path not in others else ""
