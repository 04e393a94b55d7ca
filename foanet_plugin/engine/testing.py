"""``run_test``: what the command adds to ``Runner.from_cfg(cfg).test()``."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mmengine import dist
from mmengine.hooks import Hook
from mmengine.runner import Runner

from foanet_plugin.config import schema
from foanet_plugin.datasets.pairs import Pair, digest
from foanet_plugin.engine.assembly import assembled
from foanet_plugin.engine.eval_loops import ScoredSet, common_prefix, sets_of
from foanet_plugin.engine.feeding import wants_held_out
from foanet_plugin.engine.hooks.progress import numbers
from foanet_plugin.engine.processes import process_group
from foanet_plugin.engine.state import plain
from foanet_plugin.errors import ConfigError, DataError
from foanet_plugin.evaluation import Results, Row
from foanet_plugin.evaluation.outputs import check_spares
from foanet_plugin.inference import Restorer
from foanet_plugin.media.images import Picture, write_picture
from foanet_plugin.metrics.registered import ImageMetric, protocol_of
from foanet_plugin.weights import read_weights

log = logging.getLogger(__name__)

_UNUSED = (
    *("train_dataloader", "train_cfg", "optim_wrapper", "param_scheduler", "auto_scale_lr"),
    *("val_dataloader", "val_cfg", "val_evaluator", "load_from", "resume", "compile", "launcher"),
)


class Tested(NamedTuple):
    """One set's scores, and what is needed to show some of its images."""

    name: str
    results: Results
    pairs: list[Pair]
    restorer: Restorer


def run_test(
    settings: dict[str, Any],
    weights: str,
    save_dir: Path | None = None,
    force_network: bool = False,
    check: Callable[[list[Pair]], None] = lambda pairs: None,
) -> list[Tested]:
    """Score weights on each of a config's test sets. Only the first process gets the scores.

    Args:
        settings: A loaded config.
        weights: A shipped name, a weight file or a checkpoint.
        save_dir: Where to save the results; with several sets, each in a folder of its name.
        force_network: Build the config's network, even if the weights describe their own.
        check: Is shown all the pairs before any work is done.
    """
    schema.check(settings, schema.FOR_TESTING)
    if any(map(wants_held_out, schema.as_list(settings["test_dataloader"]))):
        raise ConfigError(
            "The config sets no test_dataloader.dataset.pairs. Add it, or give --degraded and "
            "--clean folders."
        )
    cfg = settings | dict.fromkeys(_UNUSED)
    cfg["model"] = _model(settings["model"] or {}, weights, force_network)
    dist_cfg = settings["env_cfg"].get("dist_cfg", {})
    with (
        process_group(settings["launcher"], dist_cfg) as device,
        assembled(cfg, device, "test") as runner,
    ):
        sets = sets_of(runner.test_loop)
        check([pair for each in sets for pair in _pairs(each)])
        runner.register_hook(collector := _Collector(sets, save_dir))
        metrics, restorer = numbers(runner.test()), runner.model.restorer
        fingerprints = dist.all_gather_object(collector.fingerprints)
    if runner.rank:
        return []
    tested = []
    for each in sets:
        prefix = f"{each.name}/" * (len(sets) > 1)
        means = {k.removeprefix(prefix): v for k, v in metrics.items() if k.startswith(prefix)}
        clean = {name: found for part in fingerprints for name, found in part[each.name].items()}
        results = _results(each, means, clean, weights)
        tested.append(Tested(each.name, results, _pairs(each), restorer))
    return tested


def metric_lists(evaluator: Any) -> list[list[dict[str, Any]]]:
    """The metrics' configs: one list for all sets, or one for each."""
    parts = schema.as_list(evaluator)
    apart = all(isinstance(part, list) or "metrics" in part for part in parts)
    return [list(schema.metric_configs(part)) for part in (parts if apart else [parts])]


def _model(configured: Mapping[str, Any], weights: str, force: bool) -> dict[str, Any]:
    described, network = read_weights(weights).network, configured.get("network")
    if described and not force:
        if described != plain(network):
            log.info("Testing the network that %s describes, which is not the config's.", weights)
        network = None
    return dict(type="RestorationModel") | dict(
        configured, network=network, losses=None, weights=weights
    )


def _pairs(each: ScoredSet) -> list[Pair]:
    return getattr(each.dataloader.dataset, "pairs", [])


class _Collector(Hook):
    """Notes each clean image's fingerprint, and saves the results."""

    def __init__(self, sets: Sequence[ScoredSet], save_dir: Path | None) -> None:
        self.fingerprints: dict[str, dict[str, str]] = {each.name: {} for each in sets}
        self._names = {each.dataloader: each.name for each in sets}
        self._folders = {s.name: save_dir / (s.name * (len(sets) > 1)) for s in sets if save_dir}
        images = [x.path for each in sets for pair in _pairs(each) for x in pair.images.values()]
        homes = {folder.resolve() for folder in {path.parent for path in images}}
        for each in sets if save_dir else ():
            targets = [self._folders[each.name] / f"{pair.name}.png" for pair in _pairs(each)]
            if homes & {folder.resolve() for folder in {path.parent for path in targets}}:
                raise DataError(
                    f"{save_dir} holds the data set's own images. Choose another --save-dir."
                )
            check_spares(images, targets)

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        name = self._names[runner.test_dataloader]
        for sample in outputs:
            self.fingerprints[name][sample.name] = digest(sample.pixels["clean"])
            if folder := self._folders.get(name):
                target = folder / f"{sample.name}.png"
                check_spares(_files_of(data_batch), [target])
                write_picture(target, Picture(sample.pixels["restored"]))


def _files_of(batch: Mapping[str, Any]) -> list[Path]:
    """One of MMagic's data sets names its files only as it reads them."""
    samples = batch.get("data_samples", ())
    return [Path(sample.get(key, "")) for sample in samples for key in ("img_path", "gt_path")]


def _results(
    each: ScoredSet, means: Mapping[str, float], clean: Mapping[str, str], weights: str
) -> Results:
    """Scores go by lower-case names, without a prefix that all of them have."""
    shared = f"{common_prefix(each.evaluator)}/"
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for metric in each.evaluator.metrics:
        prefix = f"{metric.prefix}/".removeprefix(shared) if metric.prefix else ""
        for name, found in metric.rows if isinstance(metric, ImageMetric) else ():
            scores[name] |= {(prefix + key).lower(): value for key, value in found.items()}
    rows = [Row(name, scores[name], fingerprint) for name, fingerprint in clean.items()]
    overall = {key.removeprefix(shared).lower(): value for key, value in means.items()}
    return Results(rows, protocol_of(each.evaluator.metrics), overall, weights=weights)
