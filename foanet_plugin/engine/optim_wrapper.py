"""The optimiser's step: mixed precision, and skipping bad steps."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.logging import MMLogger
from mmengine.optim import AmpOptimWrapper, OptimWrapper
from torch import Tensor, nn

from foanet_plugin.errors import TrainingError
from foanet_plugin.registry import OPTIM_WRAPPERS


@OPTIM_WRAPPERS.register_module()
class SafeOptimWrapper(OptimWrapper):
    """Never lets a non-finite loss or gradient reach the weights, or BatchNorm's statistics.

    It looks at the gradients once for each step of the optimiser, after they have been averaged
    over the processes. So all of them decide alike, and accumulation waits for no device.

    Args:
        amp: Run the forward pass in bfloat16, on CUDA or the CPU.
        max_skips: Stop after this many bad steps in a row.
    """

    def __init__(self, amp: bool = False, max_skips: int = 10, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.amp, self.max_skips, self.skips = amp, max_skips, 0
        self._parameters = trained_parameters(self)
        self._buffers: list[Tensor] = []
        self._good_buffers: list[Tensor] = []

    def initialize_count_status(self, model: nn.Module, init_counts: int, max_counts: int) -> None:
        super().initialize_count_status(model, 0, max_counts)
        self._inner_count = init_counts  # An unfinished accumulation is not lost, so do not warn.
        tracking = (m for m in model.modules() if getattr(m, "track_running_stats", False))
        self._buffers = [buffer for module in tracking for buffer in module.buffers(False)]
        self._good_buffers = [buffer.clone() for buffer in self._buffers]

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        precision = torch.autocast(self._parameters[0].device.type, torch.bfloat16, self.amp)
        with super().optim_context(model), precision:
            yield

    def backward(self, loss: Tensor, **kwargs: Any) -> None:
        # The factor is 1, or NaN for a bad loss, which so spoils the gradients in every process.
        super().backward(loss * (1 + 0 * loss.detach()), **kwargs)

    def step(self, **kwargs: Any) -> None:
        grads = [p.grad for p in self._parameters if p.grad is not None]
        if torch.nn.utils.get_total_norm(grads).isfinite():
            self.skips = 0
            _copy(self._buffers, self._good_buffers)
            super().step(**kwargs)
            return
        self.skips += 1
        _copy(self._good_buffers, self._buffers)
        MMLogger.get_current_instance().warning(
            f"Skipped step {self._inner_count}: its loss or gradient is not finite."
        )
        if self.skips >= self.max_skips:
            raise TrainingError(
                f"Stopped after {self.skips} steps in a row with a non-finite loss or gradient. "
                "The last good checkpoint is kept. Check the data, or --resume with a lower "
                "optim_wrapper.optimizer.lr."
            )


@OPTIM_WRAPPERS.register_module("AmpOptimWrapper")
def amp_optim_wrapper(
    optimizer: torch.optim.Optimizer,
    accumulative_counts: int = 1,
    clip_grad: dict[str, Any] | None = None,
    loss_scale: Any = "dynamic",
    dtype: str | None = None,
) -> OptimWrapper:
    """MMEngine's ``AmpOptimWrapper``. That refuses a CPU, which gets bfloat16 with no scaling."""
    shared = dict(optimizer=optimizer, accumulative_counts=accumulative_counts, clip_grad=clip_grad)
    if optimizer.param_groups[0]["params"][0].device.type != "cpu":
        return AmpOptimWrapper(loss_scale, dtype, **shared)
    MMLogger.get_current_instance().info("On a CPU, AmpOptimWrapper computes in bfloat16.")
    return SafeOptimWrapper(amp=True, max_skips=10, **shared)


def trained_parameters(wrapper: OptimWrapper) -> list[Tensor]:
    """The parameters that an optimiser changes, in its own order."""
    groups = wrapper.optimizer.param_groups
    return [p for group in groups for p in group["params"] if p.requires_grad]


def _copy(sources: list[Tensor], targets: list[Tensor]) -> None:
    if sources:
        torch._foreach_copy_(targets, sources)
