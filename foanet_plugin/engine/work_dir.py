"""A run's folder: its lock and its checkpoints."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from foanet_plugin import files
from foanet_plugin.errors import TrainingError, WeightsError
from foanet_plugin.weights.stored import CHECKPOINT_VERSION, check_version, read_checkpoint

log = logging.getLogger(__name__)

_ORPHAN_SECONDS = 7  # Data workers of a killed run can hold its lock for five seconds.


class WorkDir:
    """Checkpoints are ``iter_N.pth``; the best weights so far are ``best.safetensors``."""

    def __init__(self, path: Path) -> None:
        self.path, self.best = path, path / "best.safetensors"

    @contextmanager
    def claimed(self, resume: bool) -> Iterator[None]:
        """Hold the folder against other runs. A new run needs one without results."""
        lock = FileLock(self.path / ".lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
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
            lock.release()

    def checkpoints(self) -> list[Path]:
        """Oldest first."""
        named = (p for p in self.path.glob("iter_*.pth") if re.fullmatch(r"iter_\d+", p.stem))
        return sorted(named, key=lambda path: int(path.stem.removeprefix("iter_")))

    def save(self, step: int, checkpoint: dict[str, Any]) -> None:
        """Write, sync and rename."""
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)
        files.write(self.path / f"iter_{step}.pth", buffer.getbuffer(), durable=True)

    def prune(self, keep: int) -> None:
        """Delete all but the newest ``keep``; below 1, delete none."""
        for path in self.checkpoints()[:-keep] if keep > 0 else []:
            path.unlink()

    def newest(self) -> dict[str, Any] | None:
        """The newest whole checkpoint, if there are any. Damaged newer ones are set aside."""
        damaged: dict[Path, WeightsError] = {}
        for path in reversed(self.checkpoints()):
            try:
                checkpoint = read_checkpoint(path)
            except WeightsError as error:
                damaged[path] = error
                continue
            version = checkpoint.get("meta", {}).get("foanet_checkpoint")
            if version is None or "optimizer" not in checkpoint or "run" not in checkpoint:
                raise TrainingError(
                    f"{path} is from another program and cannot be resumed. "
                    "Start from its weights with --weights, in another --work-dir."
                )
            check_version(path, version, CHECKPOINT_VERSION)
            for other, problem in damaged.items():
                log.warning("%s It is now %s.", problem, other.rename(f"{other}.damaged").name)
            log.info("Resuming from %s", path)
            return checkpoint
        if damaged:
            raise TrainingError(
                f"No checkpoint in {self.path} is whole. {next(iter(damaged.values()))} "
                "To start again, choose another --work-dir."
            )
        log.info("There is nothing to resume in %s: starting a new run.", self.path)
        return None
