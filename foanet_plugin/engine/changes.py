"""The settings that shape a run's result, and what may change in them when it resumes."""

from collections.abc import Iterator, Mapping
from typing import Any

from mmengine.runner import Runner

from foanet_plugin.config.keys import MOVED
from foanet_plugin.engine.feeding import shared_seed
from foanet_plugin.engine.state import plain
from foanet_plugin.errors import TrainingError

_SECTIONS = "model", "optim_wrapper", "param_scheduler", "train_cfg", "train_dataloader"
_IRRELEVANT = ("model.weights", ".data_root", ".pack_dir", ".collate_fn.type", "val_cfg.max_pairs")
_FIXED = ("model.network.", "optim_wrapper.optimizer.type", "optim_wrapper.paramwise_cfg", "seed")
_SCHEDULE = ("optim_wrapper.optimizer.", "param_scheduler", "train_cfg.max_", "auto_scale_lr")
#: What release 0.1.0 used without saying so.
_IMPLIED = {
    "train_cfg.type": "ExactTrainLoop",
    "optim_wrapper.type": "SafeOptimWrapper",
    "train_dataloader.sampler.type": "StreamSampler",
    "train_dataloader.dataset.type": "TrainingSet",
}


def data_fingerprint(dataset: Any) -> str:
    """A data set's own fingerprint, or else its size."""
    return getattr(dataset, "metainfo", {}).get("fingerprint", f"{len(dataset)} samples")


def batch_size(runner: Runner) -> int:
    """Samples in one step, over all processes."""
    loader = runner.train_dataloader
    return getattr(loader.batch_sampler, "batch_size", 1) * runner.world_size


def samples_drawn(runner: Runner, step: int) -> int:
    """The position in the stream of samples after a step. The batch may change on resuming."""
    first_step, position = runner.message_hub.get_info("resumed_at", (0, 0))
    return position + (step - first_step) * batch_size(runner)


def settings_of(runner: Runner) -> dict[str, Any]:
    """All that shapes the result, by dotted path."""
    chosen = {key: runner.cfg.get(key) for key in (*_SECTIONS, "custom_hooks")}
    chosen.update(seed=shared_seed(runner), processes=runner.world_size)
    chosen.update(data=data_fingerprint(runner.train_dataloader.dataset))
    if (scaling := runner.auto_scale_lr) and scaling.get("enable"):
        chosen.update(auto_scale_lr=batch_size(runner) / scaling["base_batch_size"])
    return dict(_flatten(plain(chosen), ""))


def apply(runner: Runner, stored: Mapping[str, Any]) -> bool:
    """Log or refuse each difference from a checkpoint's settings. Say if the schedule is new."""
    before, now = _comparable(stored), _comparable(settings_of(runner))
    changed = sorted(key for key in {*before, *now} if before.get(key) != now.get(key))
    for key in changed:
        change = f"{key} was {before.get(key)!r} and is now {now.get(key)!r}"
        if key.startswith(_FIXED) or (key.startswith("custom_hooks") and "EMAHook" in change):
            raise TrainingError(
                f"Cannot resume: {change}. Set it back, or start a new run from these weights "
                "with --weights and another --work-dir."
            )
        runner.logger.warning(f"Applying a changed setting: {change}.")
    return any(key.startswith(_SCHEDULE) for key in changed)


def _comparable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings of any release under today's keys, less those that say nothing."""
    found = dict(_IMPLIED)
    for key, value in settings.items():
        if key.endswith(_IRRELEVANT) or (key.endswith(".by_epoch") and not value):
            continue
        old = next((old for old in MOVED if f"{key}.".startswith(f"{old}.")), None)
        found[MOVED[old] + key.removeprefix(old) if old else key] = value
    return found


def _flatten(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten(item, f"{path}.{key}".lstrip("."))
    else:
        yield path, value
