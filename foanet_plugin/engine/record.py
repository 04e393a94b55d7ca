"""The record of a run: all that is needed to understand or repeat it."""

import json
import platform
from importlib import metadata
from pathlib import Path
from pprint import pformat
from typing import TYPE_CHECKING

import torch

from foanet_plugin import __version__, files
from foanet_plugin.engine.state import plain

if TYPE_CHECKING:
    from foanet_plugin.engine.trainer import Trainer

_LIBRARIES = ("mmengine", "numpy", "numba", "lmdb", "pyvips", "safetensors")


def write_record(runner: "Trainer") -> None:
    """Write ``run.json`` and the resolved ``config.py`` beside this start's log."""
    settings = plain(runner.settings)
    accumulation = settings["optim_wrapper"].get("accumulative_counts", 1)
    versions = {name: metadata.version(name) for name in _LIBRARIES}
    versions["torch"] = str(torch.__version__)  # This names the CUDA build too.
    record = dict(
        seed=runner.seed,
        started_at_step=runner.iter,
        weights_from=runner.origin,
        effective_batch=runner.loop.effective_batch * accumulation,
        processes=runner.world_size,
        threads=torch.get_num_threads(),
        device=str(runner.device),
        data_fingerprint=runner.data.fingerprint,
        training_pairs=len(runner.data),
        validation_pairs=len(runner.validation.pairs),
        versions=dict(python=platform.python_version(), foanet_plugin=__version__, **versions),
        config=settings,
    )
    folder = Path(runner.log_dir)
    files.write(folder / "run.json", json.dumps(record, indent=2))
    lines = (f"{key} = {pformat(value, sort_dicts=False)}\n" for key, value in settings.items())
    files.write(folder / "config.py", "".join(lines))
