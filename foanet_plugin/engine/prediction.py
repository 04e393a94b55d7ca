"""What validation and tests hand to metrics and hooks for each image."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from mmengine.config import ConfigDict
from torch import Tensor

from foanet_plugin.media.pixels import Pixels, convert

_KEYS = "name", "degraded", "restored", "clean", "img_path", "gt_path", "input", "gt_img", "output"


class Prediction(Mapping[str, Any]):
    """One restored image. Its fields are both keys and attributes, and are made when first read.

    ``degraded``, ``restored`` and ``clean`` are float32 ``3 x H x W`` RGB in [0, 1], on the CPU.
    For MMagic's metrics and visualizers, ``input``, ``output.pred_img`` and ``gt_img`` are the
    same images as BGR in [0, 255], and ``img_path`` and ``gt_path`` are the ``name``.

    Args:
        name: The pair's name.
        pixels: The three images as ``H x W x 3`` arrays in their own bit depth.
    """

    def __init__(self, name: str, **pixels: Pixels) -> None:
        self.name = self.img_path = self.gt_path = name
        self.pixels = pixels

    def __getitem__(self, key: str) -> Any:
        if key not in _KEYS:
            raise KeyError(f"{key!r}: a prediction has {', '.join(_KEYS)}")
        return getattr(self, key)

    def __iter__(self) -> Iterator[str]:
        return iter(_KEYS)

    def __len__(self) -> int:
        return len(_KEYS)

    def to_dict(self) -> dict[str, Any]:
        """Every field, as MMEngine's data elements give them."""
        return dict(self)

    def _rgb(self, side: str) -> Tensor:
        floats = np.require(convert(self.pixels[side], np.float32), requirements=["C", "W"])
        return torch.from_numpy(floats).permute(2, 0, 1)

    def _bgr(self, side: str) -> Tensor:
        return self[side].flip(0) * 255

    degraded = cached_property(lambda self: self._rgb("degraded"))
    restored = cached_property(lambda self: self._rgb("restored"))
    clean = cached_property(lambda self: self._rgb("clean"))
    input = cached_property(lambda self: self._bgr("degraded"))
    gt_img = cached_property(lambda self: self._bgr("clean"))
    output = cached_property(lambda self: ConfigDict(pred_img=self._bgr("restored")))
