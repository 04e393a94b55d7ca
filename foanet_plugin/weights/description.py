"""Checks a network's description from a file, which may come from anyone."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from foanet_plugin.errors import ConfigError
from foanet_plugin.registry import MODELS, SCOPE, lookup

# MMEngine modules follow these settings to other files, which they unpickle.
_FILE_SETTINGS = ("init_cfg", "pretrained", "checkpoint", "ckpt", "_path", "_url")


def check_description(value: Any) -> None:
    """Allow only plain settings, and types that are registered networks or their parts."""
    if isinstance(value, list):
        for item in value:
            check_description(item)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            if key == "type":
                _check_type(item)
            elif key == "_scope_" and item != SCOPE:
                raise ConfigError(f"the scope {item!r} is not {SCOPE!r}")
            elif item and any(word in key for word in _FILE_SETTINGS):
                raise ConfigError(f"the setting {key!r} would load another file")
            check_description(item)


def _check_type(name: Any) -> None:
    component = lookup(name, MODELS)
    ours = component in MODELS.module_dict.values()
    theirs = component.__module__.startswith(("mmagic.models.editors.", "torch.nn.modules."))
    is_module = isinstance(component, type) and issubclass(component, nn.Module)
    if not (is_module and (ours or theirs)) or hasattr(component, "train_step"):
        raise ConfigError(f"{name!r} is not a plain network")
