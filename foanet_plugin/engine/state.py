"""What a checkpoint holds.

Checkpoint format 1 holds only tensors and plain data:

    meta              foanet_checkpoint (the version), iter, network (its config), card
    state_dict        the model's weights; with EMAHook, the averaged ones
    optimizer, param_schedulers
    gradients         of an unfinished accumulation, averaged over the processes
    run               the settings, position in the sample stream, time trained, and origin

These may be absent: ``meta.epoch``, ``meta.seed`` and ``message_hub``, which MMEngine reads, and
``rank_gradients``, each process's own. No random state is needed, as every step seeds itself.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dist import all_gather_object
from mmengine.model import is_model_wrapper
from mmengine.runner import BaseLoop, Runner
from torch import Tensor

from foanet_plugin.engine.optim_wrapper import trained_parameters
from foanet_plugin.engine.work_dir import WorkDir


def plain(value: Any) -> Any:
    """The same data in types that ``torch.load(weights_only=True)`` accepts."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return value if isinstance(value, Tensor | str | int | float | None) else str(value)


def make_safe(checkpoint: dict[str, Any]) -> None:
    """Leave only tensors and plain data in a checkpoint. Its histories of scalars are dropped."""
    facts = dict(checkpoint["message_hub"]["runtime_info"])
    checkpoint["message_hub"] = hub_state(facts)
    for scheduler in checkpoint.get("param_schedulers", []):  # The config gives all the rest.
        for key in [key for key, value in scheduler.items() if not isinstance(value, int | float)]:
            del scheduler[key]
    checkpoint.update(plain(checkpoint))


def hub_state(facts: Mapping[str, Any]) -> dict[str, Any]:
    """The state of a MessageHub that holds these facts, less those that each start sets anew."""
    kept = {k: v for k, v in facts.items() if k not in ("cfg", "experiment_name", "loop_stage")}
    return dict(log_scalars={}, runtime_info=kept, resumed_keys=dict.fromkeys(kept, True))


def bare_model(runner: Runner) -> Any:
    """The model, out of any distributed wrapper."""
    return runner.model.module if is_model_wrapper(runner.model) else runner.model


def step_of(runner: Runner) -> int:
    """Steps trained. Unlike ``runner.iter``, this builds no training loop to find out."""
    return runner.iter if isinstance(runner._train_loop, BaseLoop) else 0


def network_state(checkpoint: Mapping[str, Any]) -> dict[str, Tensor]:
    """The network's own tensors, without those of the losses."""
    tensors = checkpoint["state_dict"].items()
    return {k.removeprefix("network."): v for k, v in tensors if k.startswith("network.")}


def gradients(runner: Runner) -> list[Tensor | None]:
    """This process's gradients, which only an unfinished accumulation has."""
    parameters = trained_parameters(runner.optim_wrapper)
    return [None if p.grad is None else p.grad.cpu() for p in parameters]


def capture(runner: Runner, step: int, epoch: int) -> dict[str, Any]:
    """A checkpoint as MMEngine would save it, hooks' additions included."""
    facts = runner.message_hub.runtime_info
    resumed = {k: v for k, v in facts.items() if runner.message_hub._resumed_keys.get(k)}
    checkpoint = dict(
        meta=dict(iter=step, epoch=epoch, seed=runner.seed),
        state_dict=bare_model(runner).state_dict(),
        optimizer=runner.optim_wrapper.state_dict(),
        param_schedulers=[scheduler.state_dict() for scheduler in runner.param_schedulers or []],
        message_hub=hub_state(resumed),
    )
    runner.call_hook("before_save_checkpoint", checkpoint=checkpoint)
    make_safe(checkpoint)
    return checkpoint


def save(runner: Runner, step: int, epoch: int, by_epoch: bool = False) -> bool:
    """Save a checkpoint unless its weights are broken, and say whether. All processes call this."""
    apart = runner.world_size > 1 and not runner.optim_wrapper.should_update()
    shares = all_gather_object(gradients(runner)) if apart else None
    tensors = [*bare_model(runner).parameters(), *_statistics(bare_model(runner))]
    if not all(tensor.isfinite().all() for tensor in tensors):
        runner.logger.warning(f"The weights at step {step} are not finite, and are not saved.")
        return False
    if runner.rank == 0:
        checkpoint = capture(runner, step, epoch)
        if shares:
            means = [_mean(parts) for parts in zip(*shares, strict=True)]
            checkpoint.update(gradients=means, rank_gradients=shares)
        name = f"epoch_{epoch}.pth" if by_epoch else f"iter_{step}.pth"
        WorkDir(Path(runner.work_dir)).save(name, checkpoint)
        runner.logger.info(f"Saved the checkpoint of step {step}.")
    return True


def _statistics(model: torch.nn.Module) -> list[Tensor]:
    return [buffer for name, buffer in model.named_buffers() if "running_" in name]


def _mean(parts: tuple[Tensor | None, ...]) -> Tensor | None:
    present = [part for part in parts if part is not None]
    return torch.stack(present).sum(0) / len(parts) if present else None
