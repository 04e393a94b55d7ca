"""Decides when to save checkpoints and the best weights."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from math import isclose
from pathlib import Path
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import EpochBasedTrainLoop, Runner

from foanet_plugin.config.schema import as_list
from foanet_plugin.datasets.pairs import digest
from foanet_plugin.engine import state
from foanet_plugin.engine.changes import data_fingerprint
from foanet_plugin.engine.eval_loops import sets_of
from foanet_plugin.engine.work_dir import WorkDir
from foanet_plugin.errors import ConfigError, suggestion
from foanet_plugin.metrics.protocol import of_input
from foanet_plugin.metrics.registered import ImageMetric, protocol_of
from foanet_plugin.registry import HOOKS
from foanet_plugin.weights import Weights, read_weights, write_weights

_SIGNS = dict(greater=1, less=-1)


@HOOKS.register_module()
class SafeCheckpointHook(Hook):
    """MMEngine's ``CheckpointHook``, such that no kill or full disk can lose a run.

    Old checkpoints go only after the new one is on disk and a good step has been taken from it.
    The work folder is held against other runs. An epoch loop is saved only between epochs.

    Args:
        interval: Steps between checkpoints. The last step is always saved.
        by_epoch: Count the interval in epochs instead.
        max_keep_ckpts: How many to keep; -1 keeps all.
        save_best: The score that chooses ``best.safetensors``. ``auto`` is the first that has a
            rule. Further names in a list choose ``best_<name>.safetensors``.
        rule: ``greater`` or ``less``, for all names or for each. The default is found from:
        greater_keys: Parts of the names of scores that are better when greater.
        less_keys: The same for those that are better when less.
    """

    priority = "VERY_LOW"

    def __init__(
        self,
        interval: int = 1000,
        by_epoch: bool = False,
        max_keep_ckpts: int = 3,
        save_best: str | Sequence[str] | None = "auto",
        rule: str | Sequence[str] | None = None,
        greater_keys: Sequence[str] = ("PSNR", "SSIM"),
        less_keys: Sequence[str] = ("CIEDE2000", "LPIPS", "NIQE", "loss"),
    ) -> None:
        if not isinstance(interval, int) or interval < 1 or not isinstance(max_keep_ckpts, int):
            raise ValueError("interval and max_keep_ckpts are whole numbers, interval from 1")
        self.interval, self.by_epoch, self.max_keep_ckpts = interval, by_epoch, max_keep_ckpts
        self._keys = dict(greater=as_list(greater_keys), less=as_list(less_keys))
        names, rules = as_list(save_best), as_list(rule) or [None]
        self.save_best = dict(zip(names, rules * len(names), strict=False))
        for name, given in self.save_best.items():
            if (given or self._rule(name)) not in _SIGNS and (given or name != "auto"):
                raise ValueError(f"save_best={name!r} needs rule='greater' or rule='less'")
        self._claim = ExitStack()
        self._folder: WorkDir | None = None

    def before_train(self, runner: Runner) -> None:
        self._in_epochs = isinstance(runner.train_loop, EpochBasedTrainLoop)
        if self.by_epoch and not self._in_epochs:
            raise ConfigError("The loop counts iterations. Give the checkpoints by_epoch=False.")
        self._check_names(runner)
        self._folder = WorkDir(Path(runner.work_dir))
        self._saved_at, self._may_prune = runner.iter, False
        if runner.rank == 0:
            resumes = runner.iter > 0 or (runner._resume and not self._folder.checkpoints())
            self._claim.enter_context(self._folder.claimed(resumes))

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        step = runner.iter + 1
        self._prune(runner)
        due = step % self.interval == 0 and _is_healthy(runner)
        if not self._in_epochs and (due or step == runner.max_iters):
            self._save(runner, step, runner.epoch)

    def after_train_epoch(self, runner: Runner) -> None:
        step, epoch = runner.iter, runner.epoch + 1
        passed = step // self.interval > self._saved_at // self.interval
        due = epoch % self.interval == 0 if self.by_epoch else passed
        if self._in_epochs and (due or epoch == runner.max_epochs):
            self._save(runner, step, epoch)

    def after_train(self, runner: Runner) -> None:
        if self._saved_at != runner.iter:  # It was stopped early.
            self._save(runner, runner.iter, runner.epoch)
        self._prune(runner)
        self.release_work_dir(runner)

    def release_work_dir(self, runner: Runner) -> None:
        """Let other runs use the folder. ``ExactTrainLoop`` calls this however it ends."""
        self._claim.close()
        self._folder = None

    def after_val_epoch(self, runner: Runner, metrics: dict[str, Any] | None = None) -> None:
        if runner.rank or not metrics or not self._folder:
            return
        for index, (name, rule) in enumerate(self.save_best.items()):
            if name == "auto":
                name = next((key for key in metrics if rule or self._rule(key)), "")
            if name in metrics:
                stem = f"best_{name.replace('/', '_')}" if index else "best"
                sign = _SIGNS[rule or self._rule(name)]
                path = self._folder.path / f"{stem}.safetensors"
                _keep_if_best(runner, path, name, metrics, sign)
            else:
                runner.logger.warning(
                    f"No best weights are kept. Set save_best to one of {', '.join(metrics)}, "
                    "with its rule."
                )

    def _rule(self, name: str) -> str:
        rules = (r for r, keys in self._keys.items() for key in keys if key.lower() in name.lower())
        return next(rules, "")

    def _check_names(self, runner: Runner) -> None:
        """Where the scores' names can be known now, do not wait for the first validation."""
        sets = sets_of(runner.val_loop)
        metrics = [(each.name, metric) for each in sets for metric in each.evaluator.metrics]
        if metrics and all(isinstance(m, ImageMetric) and not m.prefix for _, m in metrics):
            known = [f"{name}/" * (len(sets) > 1) + type(m).__name__ for name, m in metrics]
            for name in self.save_best.keys() - {"auto", *known}:
                hint = suggestion(name.upper(), known)
                raise ConfigError(f"save_best is {name!r}, which val_evaluator lacks. {hint}")

    def _save(self, runner: Runner, step: int, epoch: int) -> None:
        if state.save(runner, step, epoch, self.by_epoch):
            self._saved_at, self._may_prune = step, True

    def _prune(self, runner: Runner) -> None:
        if self._may_prune and self._folder and runner.rank == 0 and _is_healthy(runner):
            self._folder.prune(self.max_keep_ckpts)
            self._may_prune = False


def _is_healthy(runner: Runner) -> bool:
    return not getattr(runner.optim_wrapper, "skips", 0)


def _keep_if_best(runner: Runner, path: Path, name: str, scores: dict[str, Any], sign: int) -> None:
    """The file's own card has the score to beat, if that was on the same validation.

    The untouched input's score shows what the fingerprints miss: other synthesis, or other
    settings of the metric.
    """
    parts = []
    for _, loader, evaluator in sets_of(runner.val_loop):
        names = (pair.name for pair in getattr(loader.dataset, "pairs", ()))
        protocol = asdict(protocol_of(evaluator.metrics))
        parts += [data_fingerprint(loader.dataset), str(protocol), *names]
    key, untouched = f"val_{name.lower()}", float(scores.get(of_input(name), 0))
    facts = {key: float(scores[name]), "validation_set": digest(*parts), "val_input": untouched}
    best = read_weights(path).card if path.exists() else {}
    is_same = best.get("validation_set") == facts["validation_set"] and isclose(
        best.get("val_input", untouched), untouched, rel_tol=1e-5
    )
    if is_same and key in best and sign * (scores[name] - best[key]) <= 0:
        return
    checkpoint = state.capture(runner, runner.iter, runner.epoch)  # With EMAHook, the average.
    card = checkpoint["meta"].get("card", {}) | facts
    network = state.plain(state.bare_model(runner).description)
    write_weights(path, Weights(str(path), state.network_state(checkpoint), network, card))
    runner.logger.info(f"These are the best weights so far: {path.resolve()}")
