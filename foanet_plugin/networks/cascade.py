"""Networks that run one after another."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from foanet_plugin.networks.contract import final_image
from foanet_plugin.registry import MODELS


@MODELS.register_module()
class Cascade(nn.Module):
    """Gives each network the clipped result of the one before. They train together.

    ``Restorer`` runs each by its own strategy. So one may judge the whole picture, and the next
    work on it in tiles.

    Args:
        networks: Configs, or built networks, by name and in order; None removes one.
        task: What it is trained to restore. The default joins the networks' own with ``+``.

    >>> Cascade(dict(a=dict(type="RealTimeFOANet"), b=dict(type="FOANet", task="denoise"))).task
    'dehaze+denoise'
    """

    strategy = "cascade"

    def __init__(
        self, networks: Mapping[str, Mapping[str, Any] | nn.Module | None], task: str | None = None
    ) -> None:
        super().__init__()
        given = {name: part for name, part in networks.items() if part is not None}
        if not given:
            raise ValueError("it needs at least one network")
        self.networks = nn.ModuleDict(
            {name: x if isinstance(x, nn.Module) else MODELS.build(x) for name, x in given.items()}
        )
        tasks = (getattr(network, "task", None) for network in self.networks.values())
        self.task = task or "+".join(filter(None, tasks)) or None

    def init_weights(self) -> None:
        """Pass on MMEngine's call before a new run."""
        for network in self.networks.values():
            if initialise := getattr(network, "init_weights", None):
                initialise()

    def forward(self, image: Tensor) -> Tensor:
        *earlier, last = self.networks.values()
        for network in earlier:
            image = final_image(network(image)).clamp(0, 1)
        return final_image(last(image))
