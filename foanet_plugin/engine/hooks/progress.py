"""Logs a run's progress as text and curves."""

import math
import time
from collections.abc import Mapping
from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np
from mmengine.hooks import Hook
from mmengine.runner import Runner

from foanet_plugin.engine.changes import batch_size
from foanet_plugin.engine.state import step_of
from foanet_plugin.registry import HOOKS

_CURVES_ONLY = ("lr", "base_lr", "time", "data_time")


@HOOKS.register_module()
class ProgressHook(Hook):
    """Every ``interval`` steps: the rate, the speed, the time left, and each scalar's mean.

    The scalars are the losses and all else that the MessageHub has under ``train/``.
    """

    priority = "BELOW_NORMAL"

    def __init__(self, interval: int = 50) -> None:
        if not isinstance(interval, int) or interval < 1:
            raise ValueError("the logger's interval is a whole number from 1")
        self.interval = interval

    def before_train(self, runner: Runner) -> None:
        self._start = self._last = time.monotonic(), runner.iter

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        step, hub, now = runner.iter + 1, runner.message_hub, time.monotonic()
        if step % self.interval and step != runner.max_iters:
            return
        count = step - self._last[1]
        means = {
            key.removeprefix("train/"): history.mean(count)
            for key, history in hub.log_scalars.items()
            if key.startswith("train/")
        }
        rates = hub.log_scalars.get("train/lr")
        rate = rates.current() if rates else runner.optim_wrapper.get_lr()["lr"][0]
        pace = means.get("time") or (now - self._last[0]) / count  # The first has no validation.
        left = (now - self._start[0]) / (step - self._start[1]) * (runner.max_iters - step)
        shown = _text({name: mean for name, mean in means.items() if name not in _CURVES_ONLY})
        runner.logger.info(
            f"Step {step}/{runner.max_iters}  lr {rate:.2e}  {shown}  {pace:.3f} s/step  "
            f"{batch_size(runner) / pace:.1f} samples/s  eta {timedelta(seconds=round(left))}"
        )
        _plot(runner, "train", dict(means, lr=rate, seconds_per_step=pace), step)
        self._last = now, step

    def after_val_epoch(self, runner: Runner, metrics: dict[str, Any] | None = None) -> None:
        if metrics:
            runner.logger.info(f"Validation at step {step_of(runner)}: {_text(metrics)}")
            _plot(runner, "val", metrics, step_of(runner))

    def after_test_epoch(self, runner: Runner, metrics: dict[str, Any] | None = None) -> None:
        runner.logger.info(f"Test: {_text(metrics or {})}")

    def after_run(self, runner: Runner) -> None:
        runner.visualizer.close()


def numbers(values: Mapping[str, Any]) -> dict[str, float]:
    """The values that are single numbers, of whatever library."""
    return {
        name: float(value)
        for name, value in values.items()
        if isinstance(value, Real) or (hasattr(value, "shape") and np.prod(value.shape) == 1)
    }


def _text(values: Mapping[str, Any]) -> str:
    return "  ".join(f"{name} {value:.4f}" for name, value in numbers(values).items())


def _plot(runner: Runner, stage: str, values: Mapping[str, Any], step: int) -> None:
    """Only finite values, as a backend may write them to JSON."""
    points = {f"{stage}/{k}": v for k, v in numbers(values).items() if math.isfinite(v)}
    runner.visualizer.add_scalars(points, step)
