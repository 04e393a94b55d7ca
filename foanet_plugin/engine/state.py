"""What a checkpoint holds, and how a run continues from it.

Checkpoint format 1 holds only tensors and plain data:

    meta         foanet_checkpoint (the version), iter, network (its config), card
    state_dict   the model's weights; with EMAHook, the averaged ones
    optimizer, param_schedulers, gradients (of an unfinished accumulation)
    run          the settings, seed, position in the sample stream, and time trained

No random state is needed, as every step seeds itself.
"""

import logging
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from torch import Tensor

from foanet_plugin.errors import TrainingError
from foanet_plugin.weights.stored import CHECKPOINT_VERSION

if TYPE_CHECKING:
    from foanet_plugin.engine.trainer import Trainer

log = logging.getLogger(__name__)

_FIXED = ("model.network.", "optim_wrapper.optimizer.type", "optim_wrapper.paramwise_cfg", "seed")
_SCHEDULE = ("optim_wrapper.optimizer.", "param_scheduler", "train_cfg.max_iters")


def plain(value: Any) -> Any:
    """The same data in types that ``torch.load(weights_only=True)`` accepts."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return value if isinstance(value, Tensor | str | int | float | None) else str(value)


def capture(runner: "Trainer") -> dict[str, Any]:
    """A checkpoint of the run, between two steps."""
    loop, network = runner.loop, runner.settings["model"]["network"]
    checkpoint = dict(
        meta=dict(
            foanet_checkpoint=CHECKPOINT_VERSION,
            iter=runner.iter,
            network=network,
            card=runner.card(),
        ),
        state_dict=runner.model.state_dict(),
        optimizer=runner.optimizer.state_dict(),
        param_schedulers=[_counters(scheduler) for scheduler in runner.schedulers],
        gradients=[parameter.grad for parameter in runner.optimizer.parameters],
        run=dict(
            settings=_settings(runner),
            position=loop.position,
            seconds=loop.seconds,
            origin=runner.origin,
        ),
    )
    runner.call_hook("before_save_checkpoint", checkpoint=checkpoint)
    return plain(checkpoint)


def restore(runner: "Trainer", checkpoint: dict[str, Any]) -> None:
    """Continue from a checkpoint. Each changed setting is applied and logged, or refused."""
    run, step = checkpoint["run"], checkpoint["meta"]["iter"]
    before, now = run["settings"], _settings(runner)
    changed = sorted(key for key in {*before, *now} if before.get(key) != now.get(key))
    for key in changed:
        change = f"{key} was {before.get(key)!r} and is now {now.get(key)!r}"
        if key.startswith(_FIXED) or (key.startswith("custom_hooks") and "EMAHook" in change):
            raise TrainingError(
                f"Cannot resume: {change}. Set it back, or start a new run from these weights "
                "with --weights and another --work-dir."
            )
        log.warning("Applying a changed setting: %s.", change)

    runner.call_hook("after_load_checkpoint", checkpoint=checkpoint)
    runner.model.load_state_dict(checkpoint["state_dict"])
    for parameter, grad in zip(runner.optimizer.parameters, checkpoint["gradients"], strict=True):
        parameter.grad = None if grad is None else grad.to(parameter.device)
    if any(key.startswith(_SCHEDULE) for key in changed):
        _follow_new_schedule(runner, checkpoint["optimizer"]["state"], step)
    else:
        runner.optimizer.load_state_dict(checkpoint["optimizer"])
        for scheduler, state in zip(runner.schedulers, checkpoint["param_schedulers"], strict=True):
            scheduler.load_state_dict(state)
    runner.loop.iter, runner.loop.position = step, run["position"]
    runner.loop.seconds, runner.origin = run["seconds"], run["origin"]


def _follow_new_schedule(runner: "Trainer", moments: dict[int, Any], step: int) -> None:
    """Keep the optimiser's moments, and take the new schedule to where it would be by now."""
    runner.optimizer.load_state_dict({**runner.optimizer.state_dict(), "state": moments})
    runner.optimizer._global_step = step  # Or schedulers warn that they step first.
    for _ in range(step if runner.schedulers else 0):
        for scheduler in runner.schedulers:
            scheduler.step()


def _counters(scheduler: Any) -> dict[str, Any]:
    return {k: v for k, v in scheduler.state_dict().items() if isinstance(v, int | float)}


def _settings(runner: "Trainer") -> dict[str, Any]:
    """All that shapes the result, by dotted path."""
    sections = "model", "optim_wrapper", "param_scheduler", "train_cfg", "train_dataloader"
    chosen = {
        key: runner.settings[key] for key in (*sections, "train_dataset", "val_cfg", "custom_hooks")
    }
    facts = dict(seed=runner.seed, processes=runner.world_size, data=runner.data.fingerprint)
    return dict(_flatten(plain(chosen | facts), ""))


def _flatten(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten(item, f"{path}.{key}".lstrip("."))
    else:
        yield path, value
