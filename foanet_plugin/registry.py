"""The registries that configs name their components from.

They are children of MMEngine's, so ``default_scope = "foanet_plugin"`` finds them. Their own
builder is stricter: a ``type`` is a registered name and never an import path, and an unknown
argument is an error with a suggestion.
"""

import inspect
import pkgutil
import sys
from annotationlib import Format
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from typing import Any

import numpy as np
from mmengine import registry as root
from mmengine.registry import DefaultScope, Registry

from foanet_plugin.errors import ConfigError, require, suggestion

SCOPE = "foanet_plugin"

# Python 3.14 removed this, and MMEngine calls it in every run if mmcv is installed.
vars(pkgutil).setdefault("find_loader", lambda name: getattr(find_spec(name), "loader", None))


class _Child(Registry):
    """Imports training's components only for a name found nowhere else, as they are slow."""

    def __init__(self, parent: Registry, *modules: str) -> None:
        locations = [f"{SCOPE}.{module}" for module in modules or ["engine"]]
        super().__init__(parent.name, build, parent, SCOPE, locations)

    def import_for(self, name: str) -> None:
        """Import whatever may register this name."""
        self.import_from_location()
        if name.startswith("mmagic."):
            import_mmagic()
        elif name.removeprefix(f"{SCOPE}.") not in self.module_dict:
            import_module(f"{SCOPE}.engine")

    def get(self, key: str) -> Any:
        self.import_for(key)
        return super().get(key)


def import_mmagic() -> None:
    """Import MMagic's registries. It asks for compiled operators that few of its models use."""

    def missing_operator(name: str) -> Any:
        def refuse(*_: Any, **__: Any) -> None:
            raise ConfigError(f"This model needs the compiled operator {name}. Install mmcv.")

        if name.startswith("__"):
            raise AttributeError(name)
        return refuse

    vars(np).setdefault("bool8", np.bool)  # NumPy 2 removed the name.
    require("mmagic.registry", "mmagic")
    if find_spec("mmcv._ext") is None:
        placeholder = sys.modules["mmcv._ext"] = module_from_spec(ModuleSpec("mmcv._ext", None))
        vars(placeholder).update(__getattr__=missing_operator)


def type_of(cfg: Any, registry: Registry) -> str:
    """The name in a component's config, with its ``_scope_`` as a prefix."""
    if not isinstance(cfg, Mapping) or not isinstance(name := cfg.get("type"), str):
        raise ConfigError(f"A {registry.name} is written as dict(type='NAME', ...), not {cfg!r}.")
    return f"{cfg['_scope_']}.{name}" if cfg.get("_scope_") and "." not in name else name


def lookup(name: object, registry: Registry) -> Any:
    """Find the class that a config's ``type`` names: here, in MMEngine, or by its prefix."""
    if not isinstance(name, str):
        raise ConfigError(f"Each {registry.name} needs a 'type' that is a name, not {name!r}.")
    registry.import_for(name)
    scope, _, bare = name.rpartition(".")
    scopes = {"": registry, "mmengine": registry.root, **registry.root.children}
    if scope not in scopes:
        scope, bare = "", name
    scopes[scope].import_from_location()
    known = {**registry.root.module_dict, **scopes[scope].module_dict}
    if bare not in known:
        raise ConfigError(
            f"No {registry.name} is registered as {name!r}. {suggestion(bare, known)} "
            "Your own components are loaded by custom_imports in a config, or by --import."
        )
    return known[bare]


def _signature(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """An annotation may name a type that is imported only for a type checker."""
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    return list(signature.parameters.values())


def parameters(component: Callable[..., Any]) -> dict[str, inspect.Parameter] | None:
    """A constructor's named parameters, following ``**kwargs`` up through the base classes.

    None means that it accepts any name.
    """
    bases = getattr(component, "__mro__", None)
    if bases is None:
        signatures = [_signature(component)]
    else:
        constructors = (vars(base)["__init__"] for base in bases[:-1] if "__init__" in vars(base))
        signatures = [_signature(c)[1:] for c in constructors]
    found: dict[str, inspect.Parameter] = {}
    for own in signatures:
        named = [p for p in own if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        found = {p.name: p for p in named} | found
        if not any(p.kind is p.VAR_KEYWORD for p in own):
            return found
    return None


def check_arguments(component: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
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
    cfg = {**(default_args or {}), **cfg} if isinstance(cfg, Mapping) else cfg
    name = type_of(cfg, registry)
    component = lookup(name, registry)
    arguments = {key: value for key, value in cfg.items() if key not in ("type", "_scope_")}
    check_arguments(component, arguments)
    try:  # One of MMagic's components looks for its own parts in MMagic.
        with DefaultScope.overwrite_default_scope("mmagic" if name.startswith("mmagic.") else None):
            return component(**arguments)
    except (TypeError, ValueError, AssertionError) as error:
        raise ConfigError(f"The settings of {component.__name__} are wrong: {error}") from error


MODELS = _Child(root.MODELS, "networks", "losses")
DATASETS = _Child(root.DATASETS, "datasets", "datasets.samples", "datasets.sources.reside")
TRANSFORMS = _Child(root.TRANSFORMS, "datasets")
METRICS = _Child(root.METRICS, "metrics.registered")

DATA_SAMPLERS = _Child(root.DATA_SAMPLERS)
EVALUATOR = _Child(root.EVALUATOR)
HOOKS = _Child(root.HOOKS)
LOG_PROCESSORS = _Child(root.LOG_PROCESSORS)
LOOPS = _Child(root.LOOPS)
MODEL_WRAPPERS = _Child(root.MODEL_WRAPPERS)
OPTIMIZERS = _Child(root.OPTIMIZERS)
OPTIM_WRAPPERS = _Child(root.OPTIM_WRAPPERS)
OPTIM_WRAPPER_CONSTRUCTORS = _Child(root.OPTIM_WRAPPER_CONSTRUCTORS)
PARAM_SCHEDULERS = _Child(root.PARAM_SCHEDULERS)
VISBACKENDS = _Child(root.VISBACKENDS)
VISUALIZERS = _Child(root.VISUALIZERS)
WEIGHT_INITIALIZERS = _Child(root.WEIGHT_INITIALIZERS)
