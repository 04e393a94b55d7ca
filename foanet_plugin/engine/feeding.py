"""Joins a dataloader's config to the rest of the run's, and reads its batches."""

import signal
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from copy import copy
from functools import partial
from typing import Any

import cv2
from mmengine.runner import Runner
from torch.utils.data import DataLoader

from foanet_plugin.datasets.samples import ScoringSet, TrainingSet
from foanet_plugin.engine.processes import STOP_SIGNALS
from foanet_plugin.jobs import threaded
from foanet_plugin.registry import DATASETS, lookup, parameters, type_of


def with_folders(loader: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """A dataloader's config, whose data set has the top-level folders unless it names its own."""
    dataset = loader["dataset"]
    if not isinstance(dataset, Mapping) or not isinstance(dataset.get("type"), str):
        return dict(loader)
    name = type_of(dataset, DATASETS)
    takes = parameters(lookup(name, DATASETS)) or {}
    added = {k: settings[k] for k in takes if k in ("data_root", "pack_dir") and settings.get(k)}
    if name.startswith("mmagic."):  # Its pipeline's names are MMagic's too.
        added = dict(_scope_="mmagic")
    return dict(loader, dataset={**added, **dataset})


def wants_held_out(loader: Any) -> bool:
    """Whether a dataloader's config has a ``ScoringSet`` with no pairs of its own."""
    dataset = loader.get("dataset") if isinstance(loader, Mapping) else None
    is_ours = isinstance(dataset, Mapping) and str(dataset.get("type")).endswith("ScoringSet")
    return is_ours and not dataset.get("pairs")  # type: ignore[union-attr]


def build_loader(runner: Runner, loader: Any) -> DataLoader[Any]:
    """A dataloader, with the run's folders, and with the held-out pairs if it asks for them."""
    if not isinstance(loader, Mapping):
        return loader
    cfg = with_folders(loader, runner.cfg)
    if wants_held_out(cfg) and runner.train_loop is not None:
        training, given = runner.train_dataloader.dataset, cfg["dataset"]
        if isinstance(training, TrainingSet):
            # As a function it escapes the Runner, which would copy the training set whole.
            held = training.validation(given.get("max_pairs"), given.get("name"))
            cfg["dataset"] = dict(type=lambda: held)
    return runner.build_dataloader(cfg, seed=shared_seed(runner))


def shared_seed(runner: Runner) -> int:
    """The seed that all processes have in common."""
    return runner.seed - runner.rank * bool(runner._randomness_cfg.get("diff_rank_seed"))


@contextmanager
def reading(loader: DataLoader[Any], indices: Iterable[list[int]] | None = None) -> Iterator[Any]:
    """Iterate over a dataloader, or over these batches of its indices.

    Workers get the run's signals too. These outlast them, and are shut down at the end.
    """
    loader = copy(loader)
    vars(loader).update(
        batch_sampler=loader.batch_sampler if indices is None else indices,
        worker_init_fn=partial(_start_worker, loader.worker_init_fn),
        persistent_workers=False,
    )
    if type(loader.dataset) is ScoringSet and not loader.num_workers:  # Decode ahead, on threads.

        def read(batch: list[int]) -> Any:
            return loader.collate_fn([loader.dataset[index] for index in batch])

        with closing(threaded(read, loader.batch_sampler or (), workers=2)) as ahead:
            yield ahead
        return
    batches: Any = iter(loader)
    try:
        yield batches
    finally:
        if loader.num_workers:
            batches._shutdown_workers()


def _start_worker(configured: Callable[[int], None] | None, worker: int) -> None:
    cv2.setNumThreads(0)
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    if configured:
        configured(worker)
