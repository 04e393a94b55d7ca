"""A contact sheet of training samples."""

from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.registry import DefaultScope
from mmengine.runner import Runner, set_random_seed
from torch.nn.functional import pad

from foanet_plugin.config import schema
from foanet_plugin.engine.feeding import with_folders
from foanet_plugin.errors import ConfigError
from foanet_plugin.evaluation.outputs import check_spares
from foanet_plugin.media.images import Picture, write_picture
from foanet_plugin.media.pixels import convert
from foanet_plugin.registry import MODELS

_COLUMNS, _GAP, _MOST = 8, 4, 256


def write_sheet(path: Path, settings: dict[str, Any], samples: int) -> None:
    """The first samples of a run in one process, unscaled, with each input above its target."""
    if not 1 <= samples <= _MOST:
        raise ConfigError(f"A sheet shows from 1 to {_MOST} samples, not {samples}.")
    schema.check(settings, ["train_dataloader.dataset"])
    cfg = with_folders(settings["train_dataloader"], settings)
    cfg.update(num_workers=0, persistent_workers=False, prefetch_factor=None)
    with DefaultScope.overwrite_default_scope(settings["default_scope"]):
        seed = set_random_seed((settings["randomness"] or {}).get("seed"))
        loader = Runner.build_dataloader(cfg, seed=seed)
    pairs = (*getattr(loader.dataset, "pairs", ()), *getattr(loader.dataset, "held_out", ()))
    check_spares((image.path for pair in pairs for image in pair.images.values()), [path])
    if not len(loader):
        raise ConfigError("The training set is less than one batch. Lower the batch size.")
    given = (settings["model"] or {}).get("data_preprocessor") or settings["data_preprocessor"]
    preprocessor = MODELS.build(given or dict(type="PairPreprocessor"))
    cells = list(islice(_cells(loader, preprocessor), samples))
    height, width = (max(cell.shape[axis] for cell in cells) + _GAP for axis in (1, 2))
    columns = min(_COLUMNS, samples)
    sheet = np.ones((-(-samples // columns) * height, columns * width, 3), np.float32)
    for number, cell in enumerate(cells):
        top, left = number // columns * height, number % columns * width
        sheet[top : top + cell.shape[1], left : left + cell.shape[2]] = cell.permute(1, 2, 0)
    write_picture(path, Picture(convert(sheet, np.uint8)))


def _cells(loader: Any, preprocessor: Any) -> Iterator[torch.Tensor]:
    for epoch in count():
        if hasattr(loader.sampler, "set_epoch"):
            loader.sampler.set_epoch(epoch)
        for batch in loader:
            sides = preprocessor(batch, True)
            parts = (pad(sides[side], (0, 0, 0, _GAP), value=1) for side in ("degraded", "clean"))
            yield from torch.cat(list(parts), 2).cpu()
