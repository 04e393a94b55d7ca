"""Logs a run's progress as text, curves and pictures, in constant memory."""

import logging
import time
from collections import defaultdict
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
from mmengine.hooks import Hook

from foanet_plugin.engine import processes
from foanet_plugin.inference import Restorer
from foanet_plugin.media.pixels import convert, shrink
from foanet_plugin.registry import HOOKS

if TYPE_CHECKING:
    from foanet_plugin.engine.trainer import Trainer

log = logging.getLogger(__name__)


@HOOKS.register_module()
class ProgressHook(Hook):
    """Every ``interval`` steps: the mean losses, the rate, the speed and the time left."""

    priority = "ABOVE_NORMAL"  # Pictures show the validated weights, before EMAHook swaps back.

    def __init__(self, interval: int = 50) -> None:
        if not isinstance(interval, int) or interval < 1:
            raise ValueError("interval is a whole number from 1")
        self.interval = interval
        self._sums: dict[str, Any] = defaultdict(float)

    def before_train(self, runner: "Trainer") -> None:
        self._start = time.monotonic(), runner.iter
        self._last = runner.loop.seconds, runner.iter

    def after_train_iter(
        self, runner: "Trainer", batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        for name, value in outputs.items():
            self._sums[name] += value.detach()
        step = runner.iter + 1
        if step % self.interval and step != runner.max_iters:
            return
        count = step - self._last[1]
        means = {name: float(total) / count for name, total in self._sums.items()}
        rate = runner.optimizer.optimizer.param_groups[0]["lr"]
        pace = (runner.loop.seconds - self._last[0]) / count
        overall = (time.monotonic() - self._start[0]) / (step - self._start[1])
        log.info(
            "Step %d/%d  lr %.2e  %s  %.3f s/step  %.1f samples/s  eta %s",
            step,
            runner.max_iters,
            rate,
            "  ".join(f"{name} {value:.4f}" for name, value in means.items()),
            pace,
            runner.loop.effective_batch / pace,
            timedelta(seconds=round(overall * (runner.max_iters - step))),
        )
        curves = dict(means, lr=rate, seconds_per_step=pace)
        runner.visualizer.add_scalars({f"train/{k}": v for k, v in curves.items()}, step)
        self._sums.clear()
        self._last = runner.loop.seconds, step

    def after_val_epoch(self, runner: "Trainer", metrics: dict[str, float] | None = None) -> None:
        if processes.rank() or not metrics:
            return
        scores = "  ".join(f"{name} {value:.4f}" for name, value in metrics.items())
        log.info("Validation at step %d: %s", runner.iter, scores)
        runner.visualizer.add_scalars({f"val/{k}": v for k, v in metrics.items()}, runner.iter)
        sample = runner.validation.read(runner.validation.pairs[0])
        degraded, clean = (shrink(sample[side], 256) for side in ("degraded", "clean"))
        stages = Restorer(runner.model.network).trace(degraded).images
        strip = np.hstack([convert(image, np.uint8) for image in (degraded, *stages, clean)])
        runner.visualizer.add_image("input_stages_clean", strip, runner.iter)
