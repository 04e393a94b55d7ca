"""Decides when to save checkpoints and the best weights."""

import logging
from typing import TYPE_CHECKING

from mmengine.hooks import Hook

from foanet_plugin.engine import processes
from foanet_plugin.engine.state import capture
from foanet_plugin.registry import HOOKS
from foanet_plugin.weights import Weights, read_weights, write_weights

if TYPE_CHECKING:
    from foanet_plugin.engine.trainer import Trainer

log = logging.getLogger(__name__)


@HOOKS.register_module()
class SafeCheckpointHook(Hook):
    """Saves every ``interval`` steps, at the end, and when the run is told to stop.

    Old checkpoints go only after the new one is on disk and a good step has been taken from it.

    Args:
        interval: Steps between checkpoints.
        max_keep_ckpts: How many to keep; -1 keeps all.
    """

    priority = "ABOVE_NORMAL"  # Validated weights are saved before EMAHook swaps them back.

    def __init__(self, interval: int = 1000, max_keep_ckpts: int = 3) -> None:
        if not isinstance(interval, int) or interval < 1 or not isinstance(max_keep_ckpts, int):
            raise ValueError("interval and max_keep_ckpts are whole numbers, interval from 1")
        self.interval, self.max_keep_ckpts = interval, max_keep_ckpts
        self._saved_at: int | None = None
        self._may_prune = False

    def before_train(self, runner: "Trainer") -> None:
        self._saved_at = runner.iter

    def after_step(self, runner: "Trainer", is_last: bool) -> None:
        """Called between steps, when every other hook has finished with the last one."""
        optimizer = runner.optimizer
        if processes.rank() or self._saved_at == runner.iter:
            return
        healthy = optimizer.last_loss_was_finite and not optimizer.skips
        if self._may_prune and healthy:
            runner.folder.prune(self.max_keep_ckpts)
            self._may_prune = False
        due = is_last or (runner.iter % self.interval == 0 and healthy)
        if due and all(parameter.isfinite().all() for parameter in optimizer.parameters):
            runner.folder.save(runner.iter, capture(runner))
            log.info("Saved the checkpoint of step %d.", runner.iter)
            self._saved_at, self._may_prune = runner.iter, True
            if is_last and healthy:
                runner.folder.prune(self.max_keep_ckpts)

    def after_val_epoch(self, runner: "Trainer", metrics: dict[str, float] | None = None) -> None:
        if processes.rank() or not metrics:
            return
        best, validation = runner.folder.best, runner.validation_fingerprint
        previous = read_weights(best).card if best.exists() else {}
        if previous.get("validation_set") == validation and previous["val_psnr"] >= metrics["psnr"]:
            return
        card = dict(runner.card(), val_psnr=metrics["psnr"], validation_set=validation)
        state = runner.model.network.state_dict()
        write_weights(best, Weights(str(best), state, runner.settings["model"]["network"], card))
        log.info("These are the best weights so far: %s", best)
