"""Completes every checkpoint, whichever hook saves it, and makes resuming from it exact."""

import time
from typing import Any

from mmengine.hooks import Hook
from mmengine.optim import OptimWrapper
from mmengine.runner import Runner
from mmengine.utils import apply_to
from torch import Tensor

from foanet_plugin.engine import changes, state
from foanet_plugin.engine.optim_wrapper import trained_parameters
from foanet_plugin.registry import HOOKS
from foanet_plugin.weights import Weights
from foanet_plugin.weights.stored import CHECKPOINT_VERSION


@HOOKS.register_module()
class ResumeHook(Hook):
    """Makes checkpoints load safely and describe their network and their run.

    On resuming it restores what MMEngine leaves out, and applies or refuses each changed setting.
    """

    priority = "LOWEST"  # Other hooks have added their parts by then.

    def before_run(self, runner: Runner) -> None:
        if isinstance(runner._resume, str) and runner._resume != "auto":
            runner._load_from = runner._resume  # The Runner would take the path to mean True.

    def before_train_epoch(self, runner: Runner) -> None:
        self._clock = time.monotonic()

    after_val = before_train_epoch  # The time trained leaves out validation.

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        hub, now = runner.message_hub, time.monotonic()
        hub.update_info("seconds", hub.get_info("seconds", 0.0) + now - self._clock)
        self._clock = now

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        model, hub, meta = state.bare_model(runner), runner.message_hub, checkpoint["meta"]
        settings = changes.settings_of(runner)
        position = changes.samples_drawn(runner, meta["iter"])
        seconds = hub.get_info("seconds", 0.0)
        card = dict(
            steps=meta["iter"],
            samples=position,
            minutes=round(seconds / 60, 1),
            data_fingerprint=settings["data"],
        )
        meta.update(foanet_checkpoint=CHECKPOINT_VERSION, network=model.description, card=card)
        checkpoint["run"] = dict(
            settings=settings, position=position, seconds=seconds, origin=model.origin
        )
        if "optimizer" in checkpoint:
            checkpoint["gradients"] = state.gradients(runner)
        state.make_safe(checkpoint)

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        """Prepare the checkpoint, which the Runner goes on to load."""
        training = isinstance(runner.optim_wrapper, OptimWrapper)
        if not (runner._resume and training and "run" in checkpoint and "optimizer" in checkpoint):
            return
        model, meta, run = state.bare_model(runner), checkpoint["meta"], checkpoint["run"]
        meta.pop("config", None)  # The Runner would run its text.
        meta.setdefault("epoch", 0)
        meta.update(
            seed=None, dataset_meta=getattr(runner.train_dataloader.dataset, "metainfo", None)
        )
        if runner._randomness_cfg.get("seed") is None:
            runner.set_randomness(**dict(runner._randomness_cfg, seed=run["settings"]["seed"]))
        has_new_schedule = changes.apply(runner, run["settings"])

        tensors = state.network_state(checkpoint)
        Weights("the checkpoint", tensors).load_into(model.network)  # The Runner would only warn.
        model.origin = run["origin"]
        facts = checkpoint.get("message_hub", {}).get("runtime_info", {})
        facts.update(resumed_at=(meta["iter"], run["position"]), seconds=run["seconds"])
        checkpoint["message_hub"] = state.hub_state(facts)
        _restore_gradients(runner, checkpoint)
        if has_new_schedule:
            _follow_new_schedule(runner, checkpoint)
        # The Runner put all on the device, where reading Adam's counters would stall each step.
        checkpoint["optimizer"] = apply_to(
            checkpoint["optimizer"], lambda value: isinstance(value, Tensor), Tensor.cpu
        )


def _restore_gradients(runner: Runner, checkpoint: dict[str, Any]) -> None:
    shares = checkpoint.get("rank_gradients", [])
    grads = shares[runner.rank] if len(shares) == runner.world_size else checkpoint["gradients"]
    for parameter, grad in zip(trained_parameters(runner.optim_wrapper), grads, strict=True):
        parameter.grad = None if grad is None else grad.to(parameter.device)


def _follow_new_schedule(runner: Runner, checkpoint: dict[str, Any]) -> None:
    """Keep the optimiser's moments, and take the new schedule to where it would be by now."""
    step, epoch = checkpoint["meta"]["iter"], checkpoint["meta"]["epoch"]
    schedulers = [s for s in runner.param_schedulers or [] if not getattr(s, "need_val_args", 0)]
    runner.optim_wrapper._global_step = step  # Or schedulers warn that they step first.
    for done in range(step if schedulers else 0):
        for scheduler in schedulers:
            if not scheduler.by_epoch or (done + 1) * epoch % step < epoch:
                scheduler.step()
    moments = checkpoint["optimizer"]["state"]
    checkpoint["optimizer"] = dict(runner.optim_wrapper.state_dict(), state=moments)
    checkpoint.pop("param_schedulers", None)
