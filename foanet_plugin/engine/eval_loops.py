"""The validation and test loops, which score one data set or several apart."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import torch
from mmengine.dist import all_gather_object
from mmengine.evaluator import Evaluator
from mmengine.hooks import ParamSchedulerHook
from mmengine.runner import BaseLoop, Runner
from torch.utils.data import DataLoader

from foanet_plugin.config.schema import as_list
from foanet_plugin.engine import feeding
from foanet_plugin.engine.processes import StopRequest
from foanet_plugin.errors import ConfigError, DataError, MediaError, examples
from foanet_plugin.jobs import track
from foanet_plugin.registry import LOOPS


class ScoredSet(NamedTuple):
    """A data set's name, its dataloader and its evaluator."""

    name: str
    dataloader: Any
    evaluator: Evaluator

    @property
    def size(self) -> int:
        """The number of images."""
        return len(self.dataloader.dataset)


class _MultiLoop(BaseLoop):
    """Scores each set apart. With several, a score is named ``<set>/<metric>``.

    A set's name is its ``name`` setting, or else its metrics' common prefix, or ``set<number>``.

    Args:
        runner: The Runner.
        dataloader: A dataloader or its config, or a list of them.
        evaluator: The metrics for every set; or a list with one list or evaluator for each.
    """

    stage: str

    def __init__(self, runner: Runner, dataloader: Any, evaluator: Any) -> None:
        loaders = dataloader if isinstance(dataloader, list | tuple) else [dataloader]
        parts = as_list(evaluator)
        if not all(_is_evaluator(part) for part in parts):
            parts = [parts]
        if len(parts) not in (1, len(loaders)):
            raise ConfigError(
                f"{self.stage}_evaluator has {len(parts)} evaluators for {len(loaders)} "
                "dataloader(s). Give one for each, or one list of metrics for all."
            )
        self.sets: list[ScoredSet] = []
        for index, cfg in enumerate(loaders):
            loader = feeding.build_loader(runner, cfg)
            built = runner.build_evaluator(parts[index % len(parts)])
            built.dataset_meta = facts = getattr(loader.dataset, "metainfo", {})
            for metric in built.metrics:
                _adapt(metric, runner, loader)
            name = facts.get("name") or (len(parts) > 1 and common_prefix(built))
            self.sets.append(ScoredSet(name or f"set{index + 1}", loader, built))
        if len({each.name for each in self.sets}) < len(self.sets):
            raise ConfigError(f"Two sets in {self.stage}_dataloader share a name. Change one.")
        # Hooks read these two, which follow the set that is being scored.
        _, self.dataloader, self.evaluator = self.sets[0]
        super().__init__(runner, self.dataloader)
        runner.visualizer.dataset_meta = self.evaluator.dataset_meta

    @property
    def total_length(self) -> int:
        """Batches in all sets, which MMagic's hooks ask for."""
        return sum(len(each.dataloader) for each in self.sets)

    def run(self) -> dict[str, Any]:
        """The scores. In training there are none if it is told to stop, or a result is broken."""
        runner, stage = self.runner, self.stage
        training = runner.message_hub.get_info("loop_stage") == "train"
        stop = getattr(runner._train_loop, "stop", None) if training else None
        runner.call_hook(f"before_{stage}")
        runner.call_hook(f"before_{stage}_epoch")
        runner.model.eval()
        metrics: dict[str, Any] = {}
        try:
            for name, self.dataloader, self.evaluator in self.sets:  # noqa: B020
                prefix = f"{name}/" * (len(self.sets) > 1)
                for key, value in self._score(stop).items():
                    metrics[prefix + key.removeprefix(prefix)] = value
        except MediaError as error:
            if not training:
                raise
            runner.logger.warning(f"No validation at step {runner.iter}: {error}")
            metrics = {}
        for hook in runner.hooks:  # A scheduler that follows a score cannot do without it.
            if metrics or not isinstance(hook, ParamSchedulerHook):
                getattr(hook, f"after_{stage}_epoch")(runner, metrics=metrics)
        runner.call_hook(f"after_{stage}")
        return metrics

    @torch.no_grad()
    def run_iter(self, idx: int, data_batch: Any) -> None:
        """Restore and score one batch."""
        runner, where = self.runner, dict(batch_idx=idx, data_batch=data_batch)
        runner.call_hook(f"before_{self.stage}_iter", **where)
        outputs = getattr(runner.model, f"{self.stage}_step")(data_batch)
        self.evaluator.process(data_samples=outputs, data_batch=data_batch)
        runner.call_hook(f"after_{self.stage}_iter", **where, outputs=outputs)

    def _score(self, stop: StopRequest | None) -> dict[str, Any]:
        """The present set's scores. If one process cannot finish, all of them raise."""
        if not (size := len(self.dataloader.dataset)):
            raise DataError(f"{self.stage}_dataloader has no pairs. Set its dataset.pairs.")
        problem = None
        with feeding.reading(self.dataloader) as batches:
            try:
                for idx, batch in enumerate(self._tracked(batches)):
                    if stop and stop.number:
                        raise MediaError("the run was told to stop.")
                    self.run_iter(idx, batch)
            except MediaError as error:
                problem = str(error)
        if problem := next(filter(None, all_gather_object(problem)), None):
            for metric in self.evaluator.metrics:
                metric.results.clear()
            raise MediaError(problem)
        scores = self.evaluator.evaluate(size)
        if bad := [k for k, v in scores.items() if isinstance(v, Real) and not math.isfinite(v)]:
            raise MediaError(f"{examples(bad)} is not finite. Check the images and the metric.")
        return scores

    def _tracked(self, batches: Iterable[Any]) -> Iterable[Any]:
        return batches


@LOOPS.register_module()
class MultiValLoop(_MultiLoop):
    """Validates on one set or several. A signal to the training loop cuts it short."""

    stage = "val"


@LOOPS.register_module()
class MultiTestLoop(_MultiLoop):
    """Tests on one set or several."""

    stage = "test"

    def _tracked(self, batches: Iterable[Any]) -> Iterable[Any]:
        return track(batches, "Testing", len(self.dataloader))


def sets_of(loop: Any) -> list[ScoredSet]:
    """The sets of one of these loops, or of one of MMEngine's."""
    if isinstance(loop, _MultiLoop):
        return loop.sets
    return [] if loop is None else [ScoredSet("set1", loop.dataloader, loop.evaluator)]


def common_prefix(evaluator: Evaluator) -> str | None:
    """The prefix that all of an evaluator's metrics have, if they do."""
    prefixes = {metric.prefix for metric in evaluator.metrics}
    return prefixes.pop() if len(prefixes) == 1 else None


def _is_evaluator(part: Any) -> bool:
    return "metrics" in part if isinstance(part, Mapping) else isinstance(part, list | Evaluator)


def _adapt(metric: Any, runner: Runner, loader: DataLoader[Any]) -> None:
    """MMagic's metrics learn the set's size beforehand, and take none when they evaluate."""
    if hasattr(metric, "get_metric_sampler"):
        metric.prepare(runner.model, loader)
        evaluate = metric.evaluate
        metric.evaluate = lambda size: evaluate()
