"""Checks every section of a config before any work is done, and fills in its defaults."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from mmengine import registry as mmengine_registry
from mmengine.hooks import EMAHook

from foanet_plugin.datasets.samples import TrainingSet
from foanet_plugin.engine.optim_wrapper import SafeOptimWrapper
from foanet_plugin.errors import ConfigError, suggestion
from foanet_plugin.metrics import Protocol
from foanet_plugin.registry import (
    DATASETS,
    HOOKS,
    OPTIMIZERS,
    TRANSFORMS,
    check_arguments,
    lookup,
    parameters,
)

_LOADER = dict(batch_size=1, num_workers=0)
_SUPPLIED = ("dataset", "data_root", "pack_dir", "val_fraction")
_KEYS = dict(
    train_dataloader=[*_LOADER, *(k for k in parameters(TrainingSet) or () if k not in _SUPPLIED)],
    train_cfg=["max_iters", "val_interval"],
    val_cfg=["fraction", "max_pairs"],
    test_evaluator=list(parameters(Protocol) or ()),
    optim_wrapper=[*(parameters(SafeOptimWrapper) or ()), "paramwise_cfg"],
    randomness=["seed", "deterministic"],
    env_cfg=["cudnn_benchmark", "mp_cfg"],
    custom_imports=["imports", "allow_failed_imports"],
)
_COUNTS = {
    "train_dataloader": dict(batch_size=1, num_workers=0, crop=1, max_pairs=1, max_side=1),
    "train_cfg": dict(max_iters=1, val_interval=1),
    "val_cfg": dict(max_pairs=1),
    "optim_wrapper": dict(accumulative_counts=1, max_skips=1),
    "randomness": dict(seed=0),
}
_OPTIONAL_COUNTS = ("crop", "max_pairs", "max_side", "seed")
_CLIP_KEYS = ("type", "max_norm", "norm_type", "clip_value")
_HOOKS = dict(logger="ProgressHook", checkpoint="SafeCheckpointHook")

#: The settings that each command cannot do without.
FOR_TRAINING = (
    "model.network",
    "train_dataset.type",
    "train_cfg.max_iters",
    "optim_wrapper.optimizer",
)
FOR_TESTING = ("test_dataset.type",)


def check_sections(settings: dict[str, Any], required: tuple[str, ...]) -> None:
    """Refuse unknown and impossible settings, with a suggestion."""
    for section, known in _KEYS.items():
        _check_keys(section, settings[section], known)
    for path in required:
        section, key = path.split(".")
        if not (settings[section] or {}).get(key):
            raise ConfigError(f"The config sets no {path}. Add it, or inherit a shipped recipe.")
    _check_numbers(settings)
    Protocol(**settings["test_evaluator"])
    for dataset in filter(None, (settings["train_dataset"], settings["test_dataset"])):
        DATASETS.build(dataset)
    transforms = settings["train_dataloader"].get("transforms") or {}
    for transform in filter(None, transforms.values()):
        TRANSFORMS.build(transform)
    if optimizer := (settings["optim_wrapper"] or {}).get("optimizer"):
        _check_component(optimizer, OPTIMIZERS)
    _check_keys("clip_grad", (settings["optim_wrapper"] or {}).get("clip_grad"), _CLIP_KEYS)
    schedulers(settings)
    hooks(settings)


def _check_keys(section: str, given: Any, known: Collection[str]) -> None:
    if not isinstance(given or {}, Mapping):
        raise ConfigError(f"{section} is {given!r}. Write it as dict(...).")
    for key in given or {}:
        if key not in known:
            raise ConfigError(f"{section} has no setting {key!r}. {suggestion(key, known)}")


def _check_numbers(settings: dict[str, Any]) -> None:
    for section, counts in _COUNTS.items():
        for key, least in counts.items():
            value = (settings[section] or {}).get(key, least)
            unset = value is None and key in _OPTIONAL_COUNTS
            if not unset and (not isinstance(value, int) or value < least):
                raise ConfigError(f"{section}.{key} is {value!r}. Use a whole number from {least}.")
    fraction = val_fraction(settings)
    if not isinstance(fraction, int | float) or not 0 <= fraction < 1:
        raise ConfigError(f"val_cfg.fraction is {fraction!r}. Use a number from 0 to below 1.")


def _check_component(cfg: Mapping[str, Any], registry: mmengine_registry.Registry) -> None:
    arguments = {key: value for key, value in cfg.items() if key != "type"}
    check_arguments(lookup(cfg.get("type"), registry), arguments)


def val_fraction(settings: dict[str, Any]) -> float:
    """The share of the training set that is held out."""
    return (settings["val_cfg"] or {}).get("fraction", 1 / 16)


def loader_settings(settings: dict[str, Any]) -> dict[str, int]:
    """The batch size and the number of workers."""
    return {key: settings["train_dataloader"].get(key, value) for key, value in _LOADER.items()}


def training_set(settings: dict[str, Any]) -> TrainingSet:
    """The config's training set, packed if it is not yet."""
    return TrainingSet(
        dataset=settings["train_dataset"],
        data_root=Path(settings["data_root"]).expanduser(),
        pack_dir=Path(settings["pack_dir"]).expanduser(),
        val_fraction=val_fraction(settings),
        **{key: value for key, value in settings["train_dataloader"].items() if key not in _LOADER},
    )


def schedulers(settings: dict[str, Any]) -> list[dict[str, Any]]:
    """The schedulers' configs. They count iterations, as the loop does."""
    given = settings["param_scheduler"] or []
    configs = [
        dict(by_epoch=False) | cfg for cfg in ([given] if isinstance(given, dict) else given)
    ]
    for cfg in configs:
        _check_component(cfg, mmengine_registry.PARAM_SCHEDULERS)
        if cfg["by_epoch"] or "Plateau" in str(cfg["type"]):
            raise ConfigError(
                f"The scheduler {cfg['type']} counts epochs, so it would never move. "
                "Give its schedule in iterations, with by_epoch=False."
            )
    return configs


def hooks(settings: dict[str, Any]) -> list[Any]:
    """The run's hooks, built."""
    given = settings["default_hooks"] or {}
    _check_keys("default_hooks", given, _HOOKS)
    configs = [dict(type=kind) | (given.get(name) or {}) for name, kind in _HOOKS.items()]
    built = []
    for cfg in [*configs, dict(type="ParamSchedulerHook"), *(settings["custom_hooks"] or [])]:
        if cfg.get("type") in ("CheckpointHook", "LoggerHook"):
            ours = " and ".join(_HOOKS.values())
            raise ConfigError(f"{cfg['type']} is replaced here by {ours}. Leave its 'type' out.")
        hook = HOOKS.build({key: value for key, value in cfg.items() if key != "priority"})
        if isinstance(hook, EMAHook):  # It would check these only when the run begins.
            _check_component(hook.ema_cfg, mmengine_registry.MODELS)
        hook.priority = cfg.get("priority", hook.priority)
        built.append(hook)
    return built
