"""Fills a GPU's batches with recent samples, when the CPUs cannot synthesise enough."""

from typing import Any

import torch
from torch import Tensor

from foanet_plugin.engine.preprocessor import PairPreprocessor
from foanet_plugin.errors import ConfigError
from foanet_plugin.registry import MODELS


@MODELS.register_module()
class ReplayPreprocessor(PairPreprocessor):
    """Adds earlier samples to each training batch, and mirrors half of those left to right.

    They stay on the model's device. Checkpoints do not hold them, so a resumed run is not exactly
    the unbroken one.

    Args:
        times: The network's batch is this many times the dataloader's.
        memory: How many of the latest batches it draws from.
    """

    def __init__(self, times: int = 2, memory: int = 200, non_blocking: bool = True) -> None:
        super().__init__(non_blocking)
        if times < 1 or memory < 1:
            raise ValueError("times and memory are whole numbers from 1")
        self.times, self.memory, self._seen = times, memory, 0
        self._kept: Tensor | None = None

    def forward(self, data: Any, training: bool = False) -> dict[str, Any]:
        batch = super().forward(data, training)
        if not training:
            return batch
        fresh = torch.stack(list(batch.values()), 1)
        kept, count = self._keep(fresh), len(fresh) * (self.times - 1)
        again = kept[torch.randint(len(kept), [count], device=kept.device)]
        whole = torch.cat([fresh, again[::2].flip(-1), again[1::2]])
        return {side: whole[:, n].contiguous() for n, side in enumerate(batch)}

    def _keep(self, fresh: Tensor) -> Tensor:
        """Store a batch in place of the oldest, and return all the stored samples."""
        if self._kept is None:
            self._kept = fresh.new_empty(self.memory, *fresh.shape)
        if fresh.shape != self._kept.shape[1:]:
            raise ConfigError(
                "ReplayPreprocessor needs batches of one shape. Set train_dataloader.dataset.crop, "
                "and use StreamSampler or drop_last=True."
            )
        self._kept[self._seen % self.memory] = fresh
        self._seen += 1
        return self._kept[: self._seen].flatten(0, 1)
