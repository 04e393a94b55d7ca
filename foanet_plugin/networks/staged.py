"""What every member of the family offers."""

from typing import NamedTuple

from torch import Tensor, nn


class Trace(NamedTuple):
    """Every stage's image, the last being the result, and ``N x stages x operations`` weights."""

    images: list[Tensor]
    attention: Tensor


class StagedNetwork(nn.Module):
    """Calling it restores ``N x 3 x H x W`` RGB in [0, 1]; ``trace`` shows how it got there."""

    def trace(self, image: Tensor) -> Trace:
        """Restore, keeping every stage."""
        raise NotImplementedError

    @property
    def operation_names(self) -> list[str]:
        """Labels for the last axis of the attention."""
        blocks = (module for module in self.modules() if hasattr(module, "operations"))
        return next((list(block.get_submodule("operations")._modules) for block in blocks), [])
