"""Trains and tests this package's networks in MMagic 1.2.0.

An MMagic config loads it by ``custom_imports``.
"""

from collections.abc import Mapping
from typing import Any

from mmengine.hooks import Hook
from torch import Tensor

from foanet_plugin.engine.state import bare_model, make_safe, plain
from foanet_plugin.losses import Objective
from foanet_plugin.registry import SCOPE, import_mmagic
from foanet_plugin.weights.stored import Weights, read_weights, unwrap

import_mmagic()

from mmagic.models import BaseEditModel  # noqa: E402
from mmagic.registry import HOOKS, MODELS  # noqa: E402


@MODELS.register_module()
class FOANetEditModel(BaseEditModel):
    """Trains one of this package's networks in MMagic, on RGB in [0, 1] as everywhere else.

    Args:
        network: The network's config.
        losses: Configs by name.
        weights: A shipped name or a weight file to start from.
    """

    def __init__(
        self, network: Mapping[str, Any], losses: Mapping[str, Any], weights: str | None = None
    ) -> None:
        rgb = dict(type="DataPreprocessor", mean=0, std=255, output_channel_order="RGB")
        generator = dict(network, _scope_=SCOPE)
        super().__init__(generator, dict(type="mmagic.L1Loss"), data_preprocessor=rgb)
        self.description, self.objective = plain(network), Objective(losses)
        if weights:
            read_weights(weights).load_into(self.generator)

    def forward_train(self, inputs: Tensor, data_samples: Any = None) -> dict[str, Tensor]:
        return self.objective(self.generator, inputs, data_samples.gt_img)


@HOOKS.register_module()
class PortableCheckpointHook(Hook):
    """Makes MMagic's checkpoints load safely and describe their network; loads ours strictly."""

    priority = "LOWEST"

    def before_save_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["meta"]["network"] = bare_model(runner).description
        make_safe(checkpoint)

    def after_load_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        model, source = bare_model(runner), "the checkpoint"
        Weights(source, unwrap(checkpoint, source)).load_into(model.generator)
        checkpoint["state_dict"] = model.state_dict()
