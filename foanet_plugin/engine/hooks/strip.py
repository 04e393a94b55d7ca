"""Pictures of a run's progress."""

from typing import Any

import numpy as np
from mmengine.hooks import Hook
from mmengine.runner import Runner

from foanet_plugin.engine.state import bare_model, step_of
from foanet_plugin.media.pixels import convert, shrink
from foanet_plugin.registry import HOOKS


@HOOKS.register_module()
class StripHook(Hook):
    """Shows each validation's first image as a strip: the input, every stage, and the clean one.

    Args:
        max_side: The longer side of each picture in it.
    """

    def __init__(self, max_side: int = 256) -> None:
        self.max_side, self._is_due = max_side, False

    def before_val_epoch(self, runner: Runner) -> None:
        self._is_due = runner.rank == 0

    def after_val_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        if self._is_due:
            pixels, self._is_due = outputs[0].pixels, False
            degraded, clean = (shrink(pixels[s], self.max_side) for s in ("degraded", "clean"))
            stages = bare_model(runner).restorer.trace(degraded).images
            strip = np.hstack([convert(image, np.uint8) for image in (degraded, *stages, clean)])
            runner.visualizer.add_image("input_stages_clean", strip, step_of(runner))
