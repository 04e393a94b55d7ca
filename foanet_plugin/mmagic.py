"""The bridge to MMagic 1.2.0, in both directions.

It is imported when a config or weight file names an ``mmagic.`` type, or by an MMagic config's
``custom_imports``.
"""

import sys
import types
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from typing import Any

from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from torch import Tensor

from foanet_plugin.engine.state import plain
from foanet_plugin.errors import ConfigError, require, suggestion
from foanet_plugin.losses import Objective
from foanet_plugin.registry import SCOPE
from foanet_plugin.weights.stored import Weights, read_weights, unwrap


def _missing_operator(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)

    def refuse(*_: Any, **__: Any) -> None:
        raise ConfigError(f"This MMagic model needs the compiled operator {name}. Install mmcv.")

    return refuse


require("mmagic", "mmagic")
if find_spec("mmcv._ext") is None:  # MMagic imports compiled operators that few of its models use.
    placeholder = sys.modules["mmcv._ext"] = types.ModuleType("mmcv._ext")
    vars(placeholder).update(__spec__=ModuleSpec("mmcv._ext", None), __getattr__=_missing_operator)

from mmagic.models import BaseEditModel  # noqa: E402
from mmagic.registry import HOOKS, MODELS  # noqa: E402


def lookup(name: str) -> Any:
    """One of MMagic's networks or losses."""
    if name not in MODELS.module_dict:
        raise ConfigError(f"MMagic has no model {name!r}. {suggestion(name, MODELS.module_dict)}")
    return MODELS.module_dict[name]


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
        checkpoint["message_hub"]["log_scalars"] = {}
        checkpoint["meta"]["network"] = _model(runner).description
        checkpoint.update({key: plain(checkpoint[key]) for key in ("meta", "message_hub")})

    def after_load_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        model, source = _model(runner), "the checkpoint"
        Weights(source, unwrap(checkpoint, source)).load_into(model.generator)
        checkpoint["state_dict"] = model.state_dict()


def _model(runner: Any) -> Any:
    return runner.model.module if is_model_wrapper(runner.model) else runner.model
