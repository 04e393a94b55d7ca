"""The record of a run: all that is needed to understand or repeat it."""

import platform
from importlib import metadata
from pathlib import Path

import torch
from mmengine.runner import Runner

from foanet_plugin import __version__, files
from foanet_plugin.engine.changes import batch_size, data_fingerprint
from foanet_plugin.engine.state import bare_model, plain
from foanet_plugin.evaluation.results import to_json

_LIBRARIES = ("mmengine", "numpy", "numba", "lmdb", "pyvips", "safetensors")


def write_record(runner: Runner, validation_pairs: int) -> None:
    """Write ``run.json`` beside this start's log."""
    model, dataset = bare_model(runner), runner.train_dataloader.dataset
    versions = {name: metadata.version(name) for name in _LIBRARIES}
    versions["torch"] = str(torch.__version__)  # This names the CUDA build too.
    record = dict(
        seed=runner.seed,
        started_at_step=runner.iter,
        weights_from=model.origin,
        effective_batch=batch_size(runner) * runner.optim_wrapper._accumulative_counts,
        processes=runner.world_size,
        threads=torch.get_num_threads(),
        device=str(model.data_preprocessor.device),
        data_fingerprint=data_fingerprint(dataset),
        training_pairs=len(dataset),
        validation_pairs=validation_pairs,
        versions=dict(python=platform.python_version(), foanet_plugin=__version__, **versions),
        config=runner.cfg.to_dict(),
    )
    files.write(Path(runner.log_dir, "run.json"), to_json(plain(record)))
