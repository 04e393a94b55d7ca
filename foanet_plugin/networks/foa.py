"""The feedback block with attention over operations.

    f = concat(features, state)
    a = softmax(W2 relu(W1 mean(f)))
    state = state + relu(merge(concat_i(a_i * op_i(f))))

Three exact rewrites make it fast. An operation's matrix, its attention weight and its slice of
the merge are one small matrix, so the concatenation never exists. Filters work per channel, so
the features' half is filtered once for all stages. And memory is channels-last.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from foanet_plugin.networks.mixing import Bank, Terms, mix, precompute
from foanet_plugin.networks.operations import PAPER_OPERATIONS, can_fuse
from foanet_plugin.registry import MODELS


class _Folded(NamedTuple):
    """The fusable operations times the merge. Each half of their input has a bank."""

    features: Bank
    state: Bank
    biases: Tensor


@MODELS.register_module()
class FOA(nn.Module):
    """Refines a state over several stages with one set of weights.

    Args:
        channels: Of the features and of the state.
        operations: Configs by name; None removes one. The default is the paper's nine.
        hidden: Size of the attention's hidden layer.
    """

    def __init__(
        self,
        channels: int = 32,
        operations: Mapping[str, Mapping[str, Any] | None] | None = None,
        hidden: int = 32,
    ) -> None:
        super().__init__()
        chosen = PAPER_OPERATIONS if operations is None else operations
        self.operations = nn.ModuleDict(
            {
                name: MODELS.build(cfg, default_args=dict(channels=2 * channels))
                for name, cfg in chosen.items()
                if cfg is not None
            }
        )
        count = len(self.operations)
        if not count:
            raise ValueError("it needs at least one operation")
        self.attention = nn.Sequential(
            nn.Linear(2 * channels, hidden), nn.ReLU(), nn.Linear(hidden, count), nn.Softmax(1)
        )
        self.merge = nn.Conv2d(2 * channels * count, channels, 1)
        self._fused = [i for i, op in enumerate(self.operations.values()) if can_fuse(op)]

    @property
    def reach(self) -> int | None:
        """How many pixels away one stage looks, if every operation says."""
        reaches: list[Any] = [getattr(op, "reach", None) for op in self.operations.values()]
        return None if None in reaches else max(reaches)

    def forward(
        self, features: Tensor, state: Tensor, stages: int
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield each stage's state (``N x C x H x W``) and attention (``N x operations``)."""
        folded = self._fold()
        cached: Sequence[Terms | None] = [None] * stages
        if folded and stages > 1:
            cached = precompute(_last(features), folded.features, stages)
        features_mean = spatial_mean(features)
        for terms in cached:
            attention = self.attend(features_mean, spatial_mean(state))
            state = self._step(features, state, attention, folded, terms)
            yield state, attention

    def attend(self, features_mean: Tensor, state_mean: Tensor) -> Tensor:
        """The operations' weights, from whole-image means of ``N x C`` each."""
        return self.attention(torch.cat([features_mean, state_mean], 1))

    def step(
        self, features: Tensor, state: Tensor, attention: Tensor, terms: Terms | None = None
    ) -> Tensor:
        """One stage with given attention, on an image or on a band of one."""
        return self._step(features, state, attention, self._fold(), terms)

    def terms(self, features: Tensor) -> Terms | None:
        """The features' half of each operation, which halves the work of every ``step``."""
        folded = self._fold()
        return precompute(_last(features), folded.features, 1)[0] if folded else None

    def _merge_slices(self) -> Tensor:
        return self.merge.weight.flatten(1).unflatten(1, (len(self.operations), -1)).transpose(0, 1)

    def _fused_only(self, each: Tensor, dim: int) -> Tensor:
        if len(self._fused) == len(self.operations):
            return each
        return torch.stack([each.select(dim, i) for i in self._fused], dim)

    def _fold(self) -> _Folded | None:
        if not self._fused:
            return None
        operations: list[Any] = list(self.operations.values())
        windows, taps, matrices, biases = zip(
            *(operations[i].factors() for i in self._fused), strict=True
        )
        merge = self._fused_only(self._merge_slices(), 0)
        halves = torch.cat(taps).chunk(2, 1), (merge @ torch.stack(matrices)).mT.chunk(2, 1)
        features, state = (Bank(windows, *half) for half in zip(*halves, strict=True))
        return _Folded(features, state, (merge @ torch.stack(biases)[:, :, None])[:, :, 0])

    def _step(
        self,
        features: Tensor,
        state: Tensor,
        attention: Tensor,
        folded: _Folded | None,
        terms: Terms | None,
    ) -> Tensor:
        assert self.merge.bias is not None
        merged: Tensor = self.merge.bias[:, None, None]
        if folded:
            gains = self._fused_only(attention, 1)
            bias = gains @ folded.biases + self.merge.bias
            if terms and len(self._fused) == len(self.operations):
                return _first(mix(_last(state), folded.state, gains, bias, terms, residual=True))
            merged = _first(mix(_last(state), folded.state, gains, bias, terms))
            if not terms:
                merged = merged + _first(mix(_last(features), folded.features, gains, 0 * bias))
        for i, operation in enumerate(self.operations.values()):
            if i not in self._fused:
                result = operation(torch.cat([features, state], 1))
                part = nn.functional.conv2d(result, self._merge_slices()[i, :, :, None, None])
                merged = merged + attention[:, i, None, None, None] * part
        return state + merged.relu()


def _first(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2)


def _last(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1)


def spatial_mean(x: Tensor) -> Tensor:
    """``N x C x H x W`` to ``N x C``. Rows first, which is quicker with channels last."""
    return _last(x).mean(1).mean(1)
