"""One trial pass of training and of scoring, so that a misfit shows before step 1."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from mmengine.runner import Runner
from torch import Tensor

from foanet_plugin.engine.eval_loops import sets_of
from foanet_plugin.engine.model import RestorationModel
from foanet_plugin.engine.state import bare_model
from foanet_plugin.errors import ConfigError, FoanetError, TrainingError
from foanet_plugin.networks.contract import contract_of

_MULTIPLES = 4, 8, 16, 32, 64
_SCORED = 203, 197  # At most this much of a validation image; no stride divides either.


def try_model(runner: Runner) -> None:
    """Try a second copy of the config's model, which leaves the run exactly as it was."""
    if not isinstance(bare_model(runner), RestorationModel) or not runner.cfg.get("model"):
        return
    device = bare_model(runner).data_preprocessor.device
    with torch.random.fork_rng([]):
        model = runner.build_model(runner.cfg.model).to(device)
        loader = runner.train_dataloader
        _try_training(model, _first_batch(model, loader, min(loader.batch_size or 1, 2), True))
        for each in sets_of(runner.val_loop):
            if each.size:
                _try_scoring(model.eval(), _first_batch(model, each.dataloader, 1, False))


def _first_batch(model: Any, loader: Any, count: int, training: bool) -> dict[str, Any]:
    samples = [loader.dataset[index % len(loader.dataset)] for index in range(count)]
    try:
        return model.data_preprocessor(loader.collate_fn(samples), training)
    except (RuntimeError, ValueError) as error:
        raise ConfigError(
            f"The samples cannot form a batch: {error}. Set train_dataloader.dataset.crop."
        ) from error


def _try_training(model: Any, batch: dict[str, Tensor]) -> None:
    def step(height: int, width: int) -> None:
        images = {side: x.tile(1, 1, 2, 2)[..., :height, :width] for side, x in batch.items()}
        model.parse_losses(model(**images, mode="loss"))[0].backward()

    height, width = batch["degraded"].shape[2:]
    if (error := _failure(lambda: step(height, width))) is None:
        return
    if isinstance(error, ConfigError):
        raise error
    remedy = "" if isinstance(error, FoanetError) else " Mend the network or its losses."
    stated = contract_of(model.network).size_multiple
    for multiple in [stated] if stated else _MULTIPLES:
        side = -(-min(height, width) // multiple) * multiple
        if (height % multiple or width % multiple) and not _failure(partial(step, side, side)):
            remedy = (
                f" It takes {side}x{side}: set train_dataloader.dataset.crop={side}, or that size "
                "in the transform that resizes."
            )
            break
    raise TrainingError(
        f"{type(model.network).__name__} cannot train on {width}x{height} samples. "
        f"{_reason(error)}{remedy}"
    ) from error


def _try_scoring(model: Any, batch: dict[str, Any]) -> None:
    image = batch["degraded"][0][: _SCORED[0], : _SCORED[1]]
    if error := _failure(lambda: model.restorer(image)):
        raise TrainingError(
            f"{type(model.network).__name__} trains, but cannot restore an image of "
            f"{image.shape[1]}x{image.shape[0]} for validation. {_reason(error)} If its sides must "
            "be multiples of a number, give the network that as its attribute size_multiple."
        ) from error


def _failure(attempt: Callable[[], Any]) -> Exception | None:
    try:
        attempt()
    except Exception as error:  # Anyone's network can fail in any way.
        return error
    return None


def _reason(error: Exception) -> str:
    text = str(error) if isinstance(error, FoanetError) else f"{type(error).__name__}: {error}"
    return text.splitlines()[0].rstrip(".") + "."
