"""Frozen VGG and AlexNet features, for the losses and metrics that compare images by them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn.functional import conv2d, max_pool2d

from foanet_plugin.errors import ConfigError, WeightsError, require, suggestion

_FILE = "model.safetensors"
_REMEDY = f"Give a hub name, or a folder whose {_FILE} is a VGG or AlexNet in torchvision's layout."
_ALEXNET_SIZE = 11  # Of its first kernel, which tells it from a VGG.


class ImageNetFeatures(nn.Module):
    """Activations of ``N x 3 x H x W`` RGB in [0, 1]. It has no parameters and no state dict.

    Args:
        backbone: A name on the Hugging Face hub, a folder that holds ``model.safetensors``, or
            such a file.
        layers: Such as ``relu3_1``, or ``conv3_1`` for the value before the activation. The
            default is the last of each block for a VGG, and all five for AlexNet.
        normalise: Whether to standardise images as for ImageNet.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(
        self, backbone: str, layers: Sequence[str] | None = None, normalise: bool = True
    ) -> None:
        super().__init__()
        convolutions = _read(backbone)
        self.is_alexnet = convolutions[0][0].shape[-1] == _ALEXNET_SIZE
        names = dict(zip(convolutions, _names(list(convolutions)), strict=True))
        last = {name.partition("_")[0]: name for name in names.values()}
        usual = [f"relu{name}" for name in (names if self.is_alexnet else last).values()]
        self.layers = list(layers or usual)
        known = [kind + name for name in names.values() for kind in ("conv", "relu")]
        for layer in self.layers:
            if layer not in known:
                raise ConfigError(f"{backbone} has no layer {layer!r}. {suggestion(layer, known)}")
        self._steps = list(names.values())[: max(map(known.index, self.layers)) // 2 + 1]
        for name, (weight, bias) in zip(self._steps, convolutions.values(), strict=False):
            self.register_buffer(f"weight{name}", weight, persistent=False)
            self.register_buffer(f"bias{name}", bias, persistent=False)
        statistics = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)) if normalise else ((0,), (1,))
        for name, values in zip(("mean", "deviation"), statistics, strict=True):
            self.register_buffer(name, torch.tensor(values)[:, None, None], persistent=False)

    def forward(self, image: Tensor) -> list[Tensor]:
        x, found = (image - self.mean) / self.deviation, {}
        for number, name in enumerate(self._steps):
            weight, bias = getattr(self, f"weight{name}"), getattr(self, f"bias{name}")
            if number and name.endswith("_1"):
                x = max_pool2d(x, 3 if self.is_alexnet else 2, 2)
            stride, padding = (4, 2) if self.is_alexnet and not number else (1, weight.size(3) // 2)
            x = conv2d(x, weight, bias, stride, padding)
            if f"conv{name}" in self.layers:
                found[f"conv{name}"] = x
            x = x.relu()
            if f"relu{name}" in self.layers:
                found[f"relu{name}"] = x
        return [found[layer] for layer in self.layers]


def _names(places: Sequence[int]) -> Iterator[str]:
    """``<block>_<number>``. A gap of three in torchvision's numbering holds a pooling.

    >>> list(_names([0, 2, 5]))
    ['1_1', '1_2', '2_1']
    """
    block, number = 1, 0
    for previous, place in zip([0, *places], places, strict=False):
        block, number = (block + 1, 1) if place - previous == 3 else (block, number + 1)
        yield f"{block}_{number}"


def _read(backbone: str) -> dict[int, tuple[Tensor, Tensor]]:
    """Each convolution's weight and bias, by its place. The classifier is left on the disk."""
    path = _located(backbone)
    try:
        with safe_open(path, "pt") as file:
            keys = (re.fullmatch(r"features\.(\d+)\.weight", key) for key in list(file.keys()))
            found = {
                place: (
                    file.get_tensor(f"features.{place}.weight").float(),
                    file.get_tensor(f"features.{place}.bias").float(),
                )
                for place in sorted(int(key[1]) for key in keys if key)
            }
    except (SafetensorError, OSError) as error:
        raise WeightsError(f"Cannot read {path} ({error}). {_REMEDY}") from error
    if 0 not in found or any(weight.ndim != 4 for weight, _ in found.values()):
        raise WeightsError(f"{path} is no VGG or AlexNet without batch normalisation. {_REMEDY}")
    return found


def _located(backbone: str) -> Path:
    path = Path(backbone).expanduser()
    if path.exists():
        return path / _FILE if path.is_dir() else path
    hub = require("huggingface_hub", "hub")
    try:
        return Path(hub.hf_hub_download(backbone, _FILE))
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise WeightsError(
            f"{backbone} is no folder here, and cannot be downloaded ({reason}). {_REMEDY}"
        ) from error
