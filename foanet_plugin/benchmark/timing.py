"""How things are timed."""

import platform
import statistics
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from foanet_plugin.media.pixels import Pixels

_LEAST_SECONDS = 1.5


@dataclass(frozen=True)
class Ratio:
    """Median seconds of our work and of what it is held against, and other findings."""

    work: str
    against: str
    seconds: float
    other_seconds: float
    notes: dict[str, float] = field(default_factory=dict, kw_only=True)

    def as_dict(self) -> dict[str, Any]:
        """Plain data; ``speedup`` is above 1 where ours is quicker."""
        return dict(asdict(self), speedup=self.other_seconds / self.seconds)

    def __str__(self) -> str:
        speedup = self.other_seconds / self.seconds
        ratio = f"{speedup:.1f}x faster than" if speedup >= 1 else f"{1 / speedup:.2f}x the time of"
        notes = "".join(
            f"; {name.replace('_', ' ')} {value:.3g}" for name, value in self.notes.items()
        )
        times = f"{self.seconds:.4g} s against {self.other_seconds:.4g} s"
        return f"{self.work}: {ratio} {self.against} ({times}{notes})"


@dataclass(frozen=True)
class Bench:
    """The settings of one benchmark run."""

    device: torch.device
    repeats: int
    scale: float
    peers: dict[str, Path]

    def size(self, width: int, height: int) -> tuple[int, int]:
        """A width and height at this run's scale, in multiples of two."""
        return max(16, int(width * self.scale / 2) * 2), max(16, int(height * self.scale / 2) * 2)

    def race(self, *works: Callable[[], Any], warm_up: bool = True) -> list[float]:
        """Each work's median seconds. They take turns, so that all meet the same disturbances.

        Quick work is repeated within each turn.
        """
        for work in works if warm_up else ():
            work()
        times: list[list[float]] = [[] for _ in works]
        for _ in range(self.repeats):
            for work, taken in zip(works, times, strict=True):
                until = time.perf_counter() + _LEAST_SECONDS * self.scale / self.repeats
                taken.append(self.timed(work))
                while time.perf_counter() < until:
                    taken.append(self.timed(work))
        return [statistics.median(taken) for taken in times]

    def timed(self, work: Callable[[], Any]) -> float:
        """The seconds of one call."""
        started = time.perf_counter()
        work()
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter() - started


def describe_machine(bench: Bench) -> dict[str, Any]:
    """What the figures were measured on."""
    cuda = bench.device.type == "cuda"
    processor = f"{platform.machine()} {torch.backends.cpu.get_cpu_capability()}"
    return dict(
        device=torch.cuda.get_device_name(bench.device) if cuda else processor,
        threads=torch.get_num_threads(),
        torch=str(torch.__version__),
        scale=bench.scale,
    )


def scene(width: int, height: int, seed: int = 0) -> Pixels:
    """A hazy-looking 8-bit picture with detail at every scale, which compresses like a photo."""
    rng = np.random.default_rng(seed)
    image = np.full((1, 1, 3), 150, np.float32)
    for level in range(8, -1, -1):
        size = max(1, width >> level), max(1, height >> level)
        detail = rng.standard_normal((size[1], size[0], 3 if level > 4 else 1), np.float32)
        image = cv2.resize(image, size) + detail * (1.5 + 1.5 * level)
    return image.clip(0, 255).astype(np.uint8)
