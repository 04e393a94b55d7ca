"""Turns a dataloader's batch into the model's arguments."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import torch
from mmengine.model import BaseDataPreprocessor
from torch import Tensor

from foanet_plugin.datasets.pairs import digest
from foanet_plugin.errors import DataError
from foanet_plugin.media.pixels import peak
from foanet_plugin.registry import MODELS

_SIDES = "degraded", "clean"


@MODELS.register_module()
class PairPreprocessor(BaseDataPreprocessor):
    """Takes batches, stacked or not, from this package's data sets, your own, or MMagic's.

    A sample of your own is a dict of ``degraded`` and ``clean``, and optionally ``name``. Each
    image is ``3 x H x W`` RGB: integers, or floats in [0, 1]. Training gets two float tensors on
    the model's device; scoring gets lists of ``H x W x 3`` arrays in their own bit depth.
    """

    def __init__(self, non_blocking: bool = True) -> None:
        super().__init__(non_blocking)

    def forward(self, data: Any, training: bool = False) -> dict[str, Any]:
        if isinstance(data, Mapping) and "data_samples" in data:
            data = _from_mmagic(data["inputs"], data["data_samples"])
        if not isinstance(data, Mapping) or not all(side in data for side in _SIDES):
            raise DataError("A sample must be a dict with the keys 'degraded' and 'clean'.")
        if training:
            return {side: self._stacked(data[side]) for side in _SIDES}
        images = {side: [np.asarray(x).transpose(1, 2, 0) for x in data[side]] for side in _SIDES}
        return dict(images, names=data.get("name") or [digest(x) for x in images["degraded"]])

    def _stacked(self, images: Any) -> Tensor:
        batch = images if isinstance(images, Tensor) else torch.from_numpy(np.stack(images))
        white = 1 if batch.is_floating_point() else peak(batch.numpy().dtype)
        batch = self.cast_data(batch).float()
        return batch if white == 1 else batch / white


def _from_mmagic(inputs: Any, samples: Any) -> dict[str, Any]:
    """MMagic's images are in [0, 255], and BGR unless their sample says otherwise."""

    def rgb(image: Tensor, order: str) -> Tensor:
        image = image / 255 if image.is_floating_point() else image
        return (image if order.lower() == "rgb" else image.flip(0)).expand(3, -1, -1)

    return dict(
        degraded=[
            rgb(image, sample.get("img_channel_order", "bgr"))
            for image, sample in zip(inputs, samples, strict=True)
        ],
        clean=[rgb(sample.gt_img, sample.get("gt_channel_order", "bgr")) for sample in samples],
        name=[sample.get("key") or PurePath(sample.img_path).stem for sample in samples],
    )
