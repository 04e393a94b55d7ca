"""What happens before a run's first step."""

import os

from mmengine.dist import broadcast
from mmengine.hooks import Hook
from mmengine.runner import Runner, ValLoop

from foanet_plugin.engine import feeding
from foanet_plugin.engine.eval_loops import sets_of
from foanet_plugin.engine.record import write_record
from foanet_plugin.engine.state import bare_model
from foanet_plugin.engine.trial import try_model
from foanet_plugin.errors import ConfigError
from foanet_plugin.registry import HOOKS


@HOOKS.register_module()
class PreflightHook(Hook):
    """Readies validation, tries the network on real samples, and writes the run's record."""

    priority = "LOWEST"

    def before_run(self, runner: Runner) -> None:
        """MMEngine's own validation loop knows nothing of the pairs that training holds out."""
        loop, loader = runner._val_loop, runner._val_dataloader
        if isinstance(loop, ValLoop) and feeding.wants_held_out(loader):
            loop.dataloader = feeding.build_loader(runner, loader)

    def before_train(self, runner: Runner) -> None:
        sizes = [each.size for each in sets_of(runner.val_loop)]
        if not (validating := sum(sizes)):
            runner._val_loop = None
        elif not all(sizes):
            raise ConfigError("A set in val_dataloader is empty. Give it pairs, or remove it.")
        if runner.iter == 0:
            try_model(runner)
        if runner.rank == 0:
            write_record(runner, validating)
        model, dataset = bare_model(runner), runner.train_dataloader.dataset
        runner.logger.info(
            f"Training on {len(dataset)} pairs and validating on {validating}, on "
            f"{model.data_preprocessor.device} in {runner.world_size} process(es). "
            f"Weights: {model.origin}. Logs: {os.path.realpath(runner.log_dir)}"
        )
        loaders = runner._val_dataloader
        used = map(feeding.wants_held_out, loaders if isinstance(loaders, list) else [loaders])
        if (idle := len(getattr(dataset, "held_out", ()))) and not any(used):
            runner.logger.warning(
                f"{idle} pairs are held out and never scored. To train on them, set "
                "train_dataloader.dataset.hold_out=0."
            )

    def before_val(self, runner: Runner) -> None:
        """Every process scores with the first one's statistics, which are the ones saved."""
        if runner.world_size > 1:
            for buffer in bare_model(runner).buffers():
                broadcast(buffer)
