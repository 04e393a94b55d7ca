"""Checks every section of a config before any work is done, and fills in the usual parts."""

import inspect
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from foanet_plugin import registry
from foanet_plugin.config.keys import MOVED, check_not_moved, value_at
from foanet_plugin.errors import ConfigError, suggestion

Settings = dict[str, Any]

#: The settings that each command cannot do without.
FOR_TRAINING = (
    "model.network",
    "model.losses",
    "train_dataloader.dataset",
    "train_cfg",
    "optim_wrapper.optimizer",
)
FOR_TESTING = ("test_dataloader", "test_evaluator")

_TYPES = {
    "model": "RestorationModel",
    "train_cfg": "ExactTrainLoop",
    "val_cfg": "MultiValLoop",
    "test_cfg": "MultiTestLoop",
    "optim_wrapper": "SafeOptimWrapper",
    "default_hooks.runtime_info": "RunInfoHook",
    "default_hooks.preflight": "PreflightHook",
    "default_hooks.logger": "ProgressHook",
    "default_hooks.checkpoint": "SafeCheckpointHook",
    "default_hooks.resume": "ResumeHook",
    "model_wrapper_cfg": "MMDistributedDataParallel",
    "visualizer": "Visualizer",
}
_KEYS = {
    "randomness": ["seed", "deterministic", "diff_rank_seed"],
    "env_cfg": ["cudnn_benchmark", "mp_cfg", "dist_cfg", "resource_limit"],
    "env_cfg.mp_cfg": ["mp_start_method", "opencv_num_threads"],
    "env_cfg.dist_cfg": ["backend", "port", "timeout"],
    "custom_imports": ["imports", "allow_failed_imports"],
    "auto_scale_lr": ["enable", "base_batch_size"],
    "optim_wrapper.clip_grad": ["type", "max_norm", "norm_type", "clip_value", "foreach"],
}
_CHOICES = dict(
    launcher=["none", "pytorch", "slurm", "mpi"],
    log_level=["DEBUG", "INFO", "WARNING", "ERROR"],
    sync_bn=["torch", "mmcv"],
)
#: Whole numbers, by their least value. Those in the second table may also be None.
_COUNTS = {
    "train_dataloader.batch_size": 1,
    "train_dataloader.num_workers": 0,
    "train_cfg.max_iters": 1,
    "train_cfg.max_epochs": 1,
    "train_cfg.val_interval": 1,
    "optim_wrapper.accumulative_counts": 1,
    "optim_wrapper.max_skips": 1,
    "auto_scale_lr.base_batch_size": 1,
}
_OPTIONAL_COUNTS = {
    "train_dataloader.dataset.crop": 1,
    "train_dataloader.dataset.max_pairs": 1,
    "train_dataloader.dataset.max_side": 1,
    "val_dataloader.dataset.max_pairs": 1,
    "test_dataloader.dataset.max_pairs": 1,
    "randomness.seed": 0,
}
_EPOCH_LOOP = "train_cfg=dict(_delete_=True, type='EpochBasedTrainLoop', max_epochs=...)"
_ABSENT = object()


def as_list(given: Any) -> list[Any]:
    """A section that holds none, one or several, as a list."""
    return list(given) if isinstance(given, list | tuple) else [given] if given else []


def metric_configs(evaluator: Any) -> Iterator[dict[str, Any]]:
    """Each metric's config, from any of the forms that an evaluator takes."""
    for part in as_list(evaluator):
        if isinstance(part, Mapping) and "metrics" in part:
            yield from metric_configs(part["metrics"])
        else:
            yield from metric_configs(part) if isinstance(part, list | tuple) else [part]


def check(settings: Settings, required: Collection[str] = ()) -> None:
    """Refuse unknown and impossible settings, with a suggestion. A missing ``type`` is added."""
    for path in MOVED:
        if value_at(settings, path, _ABSENT) is not _ABSENT:
            check_not_moved(path)
    for path in required:
        if not value_at(settings, path):
            raise ConfigError(f"The config sets no {path}. Add it, or inherit a shipped recipe.")
    _check_values(settings)
    _add_types(settings)
    for stage in ("train", "val", "test"):
        _check_loop(stage, settings[f"{stage}_cfg"])
        for loader in as_list(settings[f"{stage}_dataloader"]):
            _check_loader(f"{stage}_dataloader", loader)
    _check_optimiser(settings)
    _check_hooks(settings)
    for cfg in metric_configs([settings["val_evaluator"] or [], settings["test_evaluator"] or []]):
        if _check_component(cfg, registry.METRICS).__module__.startswith(registry.SCOPE):
            registry.METRICS.build(cfg)  # Others' metrics may be slow to build.
    for path, kind in (("model", registry.MODELS), ("model_wrapper_cfg", registry.MODEL_WRAPPERS)):
        if settings[path]:
            _check_component(settings[path], kind)
    if settings["log_processor"]:
        cfg = dict(type="LogProcessor") | settings["log_processor"]
        _check_component(cfg, registry.LOG_PROCESSORS)
    if visualizer := settings["visualizer"]:
        _check_component(visualizer, registry.VISUALIZERS)
        for backend in as_list(visualizer.get("vis_backends")):
            _check_component(backend, registry.VISBACKENDS)


def _check_values(settings: Settings) -> None:
    for path in (*_TYPES, "default_hooks", "log_processor", "train_dataloader"):
        _check_dict(path, value_at(settings, path))
    for path, known in _KEYS.items():
        _check_keys(path, value_at(settings, path), known)
    for path, choices in _CHOICES.items():
        if (value := settings[path]) and value not in choices:
            raise ConfigError(f"{path} is {value!r}. {suggestion(str(value), choices)}")
    for path, least in (_COUNTS | _OPTIONAL_COUNTS).items():
        value = value_at(settings, path, least)
        unset = value is None and path in _OPTIONAL_COUNTS
        if not unset and (not isinstance(value, int) or value < least):
            raise ConfigError(f"{path} is {value!r}. Use a whole number from {least}.")
    share = value_at(settings, path := "train_dataloader.dataset.hold_out", 0)
    if not isinstance(share, int | float) or not 0 <= share < 1:
        raise ConfigError(f"{path} is {share!r}. Use a number from 0 to below 1.")


def _add_types(settings: Settings) -> None:
    hooks = settings["default_hooks"] = settings["default_hooks"] or {}
    for name in ("runtime_info", "preflight", "logger", "checkpoint", "resume"):
        hooks.setdefault(name, {})
    for stage in ("val", "test"):
        if settings[f"{stage}_dataloader"]:
            settings[f"{stage}_cfg"] = settings[f"{stage}_cfg"] or {}
    if "type" not in (loop := settings["train_cfg"] or {}) and "by_epoch" in loop:
        loop["type"] = "EpochBasedTrainLoop" if loop.pop("by_epoch") else "IterBasedTrainLoop"
    for path, name in _TYPES.items():
        if (section := value_at(settings, path)) is not None:
            section.setdefault("type", name)


def _check_dict(path: str, given: Any) -> None:
    if not isinstance(given, Mapping | None):
        raise ConfigError(f"{path} is {given!r}. Write it as dict(...).")


def _check_keys(path: str, given: Any, known: Collection[str]) -> None:
    _check_dict(path, given)
    for key in given or {}:
        if key not in known:
            raise ConfigError(f"{path} has no setting {key!r}. {suggestion(key, known)}")


def _check_component(cfg: Any, kind: Any, *taken_elsewhere: str) -> Any:
    """Check a component's name and the names of its arguments, and return its class."""
    component = registry.lookup(registry.type_of(cfg, kind), kind)
    skipped = ("type", "_scope_", *taken_elsewhere)
    registry.check_arguments(component, {k: v for k, v in cfg.items() if k not in skipped})
    return component


def _check_loop(stage: str, cfg: Settings | None) -> None:
    if not cfg:
        return
    counts = {"by_epoch", "max_epochs", "max_iters"} & set(cfg)
    if len(counts) > 1 or (cfg["type"] == _TYPES["train_cfg"] and counts - {"max_iters"}):
        raise ConfigError(
            f"train_cfg mixes the settings of two loops: {cfg}. Replace it whole, as in "
            f"{_EPOCH_LOOP}."
        )
    _check_component(cfg, registry.LOOPS)
    if stage == "train" and not counts and cfg["type"] == _TYPES["train_cfg"]:
        raise ConfigError("The config sets no train_cfg.max_iters. Add it.")


def _check_loader(path: str, cfg: Any) -> None:
    from torch.utils.data import DataLoader

    extra = "num_batch_per_epoch", "disable_subprocess_warning"
    _check_keys(path, cfg, [*inspect.signature(DataLoader).parameters, *extra])
    for key in ("dataset", "sampler"):
        if not cfg.get(key):
            raise ConfigError(f"The config sets no {path}.{key}. Add it, or inherit a recipe.")
    _check_component(cfg["sampler"], registry.DATA_SAMPLERS)
    dataset = cfg["dataset"]
    if hasattr(
        registry.lookup(registry.type_of(dataset, registry.DATASETS), registry.DATASETS), "pairs"
    ):
        raise ConfigError(f"{dataset['type']} only lists pairs. Put it in {path}.dataset.pairs.")
    _check_component(dataset, registry.DATASETS)
    if dataset.get("pairs"):
        registry.DATASETS.build(dataset["pairs"])
    if isinstance(transforms := dataset.get("transforms"), Mapping):
        for transform in filter(None, transforms.values()):
            registry.TRANSFORMS.build(transform)


def _check_optimiser(settings: Settings) -> None:
    if wrapper := settings["optim_wrapper"]:
        _check_component(wrapper, registry.OPTIM_WRAPPERS, "paramwise_cfg", "constructor")
        _check_component(wrapper.get("optimizer"), registry.OPTIMIZERS)
    loop = settings["train_cfg"] or {}
    for cfg in as_list(settings["param_scheduler"]):
        scheduler = _check_component(cfg, registry.PARAM_SCHEDULERS, "convert_to_iter_based")
        by_epoch = cfg.get("by_epoch", loop.get("type") != _TYPES["train_cfg"])
        moves = cfg.get("convert_to_iter_based") or getattr(scheduler, "need_val_args", False)
        if "max_iters" in loop and by_epoch and not moves:
            raise ConfigError(
                f"The scheduler {cfg['type']} counts epochs and the loop counts iterations, so it "
                "would never move. Give it by_epoch=False or convert_to_iter_based=True, or set "
                f"{_EPOCH_LOOP}."
            )


def _check_hooks(settings: Settings) -> None:
    from mmengine.hooks import CheckpointHook, EMAHook

    for cfg in (
        *filter(None, settings["default_hooks"].values()),
        *as_list(settings["custom_hooks"]),
    ):
        hook = _check_component(cfg, registry.HOOKS, "priority")
        # These two take any name, and would stumble over a wrong one much later.
        if hook in (CheckpointHook, EMAHook):
            own = [*inspect.signature(hook).parameters, "type", "priority", "_scope_"]
            if hook is EMAHook:
                average = cfg.get("ema_type", "ExponentialMovingAverage")
                own += registry.parameters(registry.lookup(average, registry.MODELS)) or cfg
            _check_keys(cfg["type"], cfg, own)
