"""The registries that configs name their components from.

They are children of MMEngine's, with a stricter builder: a ``type`` is a registered name and
never an import path, and an unknown argument is an error with a suggestion.
"""

import inspect
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from mmengine import registry as mmengine_registry
from mmengine.registry import Registry

from foanet_plugin.errors import ConfigError, suggestion

SCOPE = "foanet_plugin"


def lookup(name: object, registry: Registry) -> Any:
    """Find the class that a config's ``type`` names, here, in MMEngine or in MMagic."""
    if not isinstance(name, str):
        raise ConfigError(f"Each {registry.name} needs a 'type' that is a name, not {name!r}.")
    if name.startswith("mmagic."):
        return import_module("foanet_plugin.mmagic").lookup(name.removeprefix("mmagic."))
    registry.import_from_location()
    known = {**registry.root.module_dict, **registry.module_dict}
    name = name.removeprefix(f"{SCOPE}.")
    if name not in known:
        raise ConfigError(
            f"No {registry.name} is registered as {name!r}. {suggestion(name, known)} "
            "Your own components are loaded by custom_imports in a config, or by --import."
        )
    return known[name]


def parameters(component: type) -> dict[str, inspect.Parameter] | None:
    """A constructor's named parameters, following ``**kwargs`` up through the base classes.

    None means that it accepts any name.
    """
    found: dict[str, inspect.Parameter] = {}
    for base in component.__mro__[:-1]:
        if "__init__" in vars(base):
            own = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
            named = [p for p in own if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
            found = {p.name: p for p in named} | found
            if not any(p.kind is p.VAR_KEYWORD for p in own):
                return found
    return None


def check_arguments(component: type, arguments: Mapping[str, Any]) -> None:
    """Refuse an argument that the constructor does not take."""
    known = parameters(component)
    for name in arguments:
        if known is not None and name not in known:
            raise ConfigError(
                f"{component.__name__} has no setting {name!r}. {suggestion(name, known)}"
            )


def build(
    cfg: Mapping[str, Any], registry: Registry, default_args: Mapping[str, Any] | None = None
) -> Any:
    """Build ``dict(type=NAME, **arguments)``."""
    if not isinstance(cfg, Mapping):
        raise ConfigError(f"A {registry.name} is written as dict(type=...), not {cfg!r}.")
    arguments = {**(default_args or {}), **cfg}
    arguments.pop("_scope_", None)
    component = lookup(arguments.pop("type", None), registry)
    check_arguments(component, arguments)
    try:
        return component(**arguments)
    except (TypeError, ValueError, AssertionError) as error:
        raise ConfigError(f"The settings of {component.__name__} are wrong: {error}") from error


def _child(parent: Registry, *packages: str) -> Registry:
    locations = [f"{SCOPE}.{package}" for package in packages]
    return Registry(parent.name, build, parent, SCOPE, locations)


MODELS = _child(mmengine_registry.MODELS, "networks", "losses")
DATASETS = _child(mmengine_registry.DATASETS, "datasets")
TRANSFORMS = _child(mmengine_registry.TRANSFORMS, "datasets")
HOOKS = _child(mmengine_registry.HOOKS, "engine")
OPTIMIZERS = _child(mmengine_registry.OPTIMIZERS, "engine")
