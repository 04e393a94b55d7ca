"""The optimiser's step: mixed precision, averaging over processes, and skipping bad steps."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.optim import OptimWrapper
from torch import Tensor, distributed, nn

from foanet_plugin.errors import TrainingError

log = logging.getLogger(__name__)


class SafeOptimWrapper(OptimWrapper):
    """Never lets a non-finite loss or gradient reach the weights.

    Gradients are averaged over processes after every backward pass, in one fixed order. So every
    process takes the same decision, and one copy of a half-finished accumulation resumes them all.

    Args:
        amp: Run the forward pass in bfloat16, on CUDA or the CPU.
        max_skips: Stop after this many bad steps in a row.
    """

    def __init__(self, amp: bool = False, max_skips: int = 10, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.amp, self.max_skips = amp, max_skips
        self.skips = 0
        self.last_loss_was_finite = True
        groups = self.optimizer.param_groups
        self.parameters = [p for group in groups for p in group["params"] if p.requires_grad]

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with torch.autocast(self.parameters[0].device.type, torch.bfloat16, enabled=self.amp):
            yield

    def backward(self, loss: Tensor, **kwargs: Any) -> None:
        super().backward(loss, **kwargs)
        if distributed.is_initialized():
            for parameter in self.parameters:
                if parameter.grad is None:
                    parameter.grad = torch.zeros_like(parameter)
        grads = self._gradients()
        grads[0].add_(loss.detach() * 0)  # A bad loss spoils the step even if its slope is finite.
        flat = torch.cat([grad.flatten() for grad in grads])
        if distributed.is_initialized():
            distributed.all_reduce(flat.div_(distributed.get_world_size()))
            for grad, part in zip(grads, flat.split([g.numel() for g in grads]), strict=True):
                grad.copy_(part.view(grad.shape))
        self.last_loss_was_finite = bool(flat.norm().isfinite())

    def step(self, **kwargs: Any) -> None:
        if self.last_loss_was_finite:
            self.skips = 0
            if self.clip_grad_kwargs:  # MMEngine's own clipping keeps a history that only grows.
                self.clip_func(self.parameters, **self.clip_grad_kwargs)
            self.optimizer.step(**kwargs)
            return
        self.skips += 1
        log.warning("Skipped step %d: its loss or gradient is not finite.", self._inner_count)
        if self.skips >= self.max_skips:
            raise TrainingError(
                f"Stopped after {self.skips} steps in a row with a non-finite loss or gradient. "
                "The last good checkpoint is kept. Check the data, or --resume with a lower "
                "optim_wrapper.optimizer.lr."
            )

    def _gradients(self) -> list[Tensor]:
        return [p.grad for p in self.parameters if p.grad is not None]
