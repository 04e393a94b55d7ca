"""The MMEngine model, which joins a network to its losses."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from mmengine.model import BaseModel
from torch import Tensor

from foanet_plugin.datasets.pairs import digest
from foanet_plugin.engine.prediction import Prediction
from foanet_plugin.engine.preprocessor import PairPreprocessor
from foanet_plugin.inference import Restorer
from foanet_plugin.losses import Objective
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.networks.contract import final_image
from foanet_plugin.registry import MODELS
from foanet_plugin.shipping import derived
from foanet_plugin.weights import read_weights


@MODELS.register_module()
class RestorationModel(BaseModel):
    """Trains any network that maps ``N x 3 x H x W`` RGB in [0, 1] to the same.

    Args:
        network: The network's config. The default is the one that ``weights`` describe.
        losses: Configs by name; None removes one. Only training needs them.
        weights: A shipped name, a weight file or a checkpoint to start from. They must fit.
        data_preprocessor: Its config. The default is ``PairPreprocessor``.
    """

    def __init__(
        self,
        network: Mapping[str, Any] | None = None,
        losses: Mapping[str, Mapping[str, Any] | None] | None = None,
        weights: str | None = None,
        data_preprocessor: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(data_preprocessor or PairPreprocessor())
        self.description, self.origin = network, "random initialisation"
        self._is_loaded = bool(weights)
        if weights:
            stored = read_weights(weights)
            if losses is None:
                self.network = stored.build(network)
            else:  # Checkpoints must describe it, so no other network may stand in.
                self.description = network or stored.description()
                self.network = stored.load_into(MODELS.build(self.description))
            tensors = (value.float().numpy() for value in stored.state.values())
            self.origin = f"{weights} ({digest(*tensors)})"
        else:
            self.network = MODELS.build(network)
        self.objective: Any = None if losses is None else Objective(losses)
        self._compiled: Callable[..., dict[str, Tensor]] | None = None
        self._restorer: Restorer | None = None
        self._shipped = weights if not (network or losses) and derived(weights) else None

    def init_weights(self) -> None:
        """Networks initialise themselves when built, unless they follow MMEngine's convention."""
        if (initialise := getattr(self.network, "init_weights", None)) and not self._is_loaded:
            initialise()

    def compile_training(self, **options: Any) -> None:
        """Compile the network and its losses as one graph, replayed as a CUDA graph on a GPU."""
        self._compiled = torch.compile(self.objective, **options or dict(mode="reduce-overhead"))

    def train(self, mode: bool = True) -> Any:
        self._restorer = None
        return super().train(mode)

    @property
    def restorer(self) -> Restorer:
        """The network as users run it: padded, tiled, and rounded to the input's bit depth."""
        if not self._restorer:
            self._restorer = Restorer(
                self._unchanged or self.network, self.data_preprocessor.device
            )
        return self._restorer

    @property
    def _unchanged(self) -> str | None:
        """The shipped weights that the network still holds, whose graphs can stand in for it."""
        stored = read_weights(self._shipped).state if self._shipped else {}
        held = self.network.state_dict()
        is_same = all(key in held and torch.equal(x, held[key].cpu()) for key, x in stored.items())
        return self._shipped if is_same else None

    def forward(
        self, degraded: Any, clean: Any = None, mode: str = "tensor", names: Sequence[str] = ()
    ) -> Any:
        """By ``mode``: each ``loss`` by name, a list to score (``predict``), or a ``tensor``."""
        if mode == "loss":
            return self._losses(degraded, clean)
        if mode == "predict":
            return [self._predict(*sample) for sample in zip(names, degraded, clean, strict=True)]
        return final_image(self.network(degraded))

    def _losses(self, degraded: Tensor, clean: Tensor) -> dict[str, Tensor]:
        if self._compiled is None:
            return self.objective(self.network, degraded, clean)
        # A missing .grad would adopt the graph's own output, which its next replay overwrites.
        for parameter in self.parameters():
            if parameter.requires_grad and parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
        torch.compiler.cudagraph_mark_step_begin()
        return self._compiled(self.network, degraded, clean)

    def _predict(self, name: str, degraded: Pixels, clean: Pixels) -> Prediction:
        return Prediction(name, degraded=degraded, restored=self.restorer(degraded), clean=clean)
