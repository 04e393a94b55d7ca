"""Takes callers' arrays, PIL images and tensors apart, and gives results back in the same form."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import ExifTags, Image

from foanet_plugin.errors import MediaError
from foanet_plugin.inference.frames import Frame
from foanet_plugin.inference.visibility import visible_part
from foanet_plugin.media.pixels import MAX_PIXELS, SLACK, Pixels, from_rgb, has_alpha, to_rgb
from foanet_plugin.media.planes import Planes

if TYPE_CHECKING:
    from torch import Tensor

#: Frames, and how to put such frames back together.
Unpacked = tuple[list[Frame], Callable[[list[Frame]], Any]]


def unpack(image: Any) -> Unpacked:
    """Take an image or a batch apart."""
    if isinstance(image, np.ndarray):
        return _from_array(image)
    if isinstance(image, Planes):
        return [image], lambda results: results[0]
    if "torch" in sys.modules and sys.modules["torch"].is_tensor(image):
        return _from_tensor(image)
    if isinstance(image, Image.Image):
        return _from_pil(image)
    raise MediaError(
        f"Cannot restore a {type(image).__name__}. Pass an array, PIL image or tensor."
    )


def _from_array(array: Pixels) -> Unpacked:
    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.size:
        raise MediaError(f"The image is {array.shape}. Pass H x W, or H x W x C with C up to 4.")
    _check(pixels, pixels.dtype.name, pixels.shape[0] * pixels.shape[1])
    rgb = to_rgb(pixels).astype(
        "float32" if pixels.dtype.kind == "f" else pixels.dtype.name, copy=False
    )
    rgb, put_back = visible_part(rgb, pixels[..., -1]) if has_alpha(pixels) else (rgb, np.asarray)

    def rebuild(results: list[Pixels]) -> Pixels:
        whole = from_rgb(put_back(results[0]), pixels)
        return whole.astype(array.dtype, copy=False).reshape(array.shape)

    return [rgb], rebuild


def _check(samples: Any, dtype: str, pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise MediaError(f"The image is above {MAX_PIXELS // 10**6} megapixels. Reduce it.")
    if dtype.startswith(("float", "bfloat")):
        low, high = float(samples.min()), float(samples.max())
        if not (low >= -SLACK and high <= 1 + SLACK):
            raise MediaError(f"The float image runs from {low:g} to {high:g}. Scale it to [0, 1].")
    elif dtype not in ("uint8", "uint16"):
        raise MediaError(f"The image is {dtype}. Pass uint8, uint16 or floats in [0, 1].")


def _from_tensor(tensor: Tensor) -> Unpacked:
    """Frames stay on the tensor's device. Only those with alpha pass through arrays."""
    import torch

    from foanet_plugin.inference.tensors import as_floats, from_floats

    batch = tensor.detach()[None] if tensor.ndim == 3 else tensor.detach()
    if batch.ndim != 4 or batch.shape[1] > 4 or not batch.numel():
        raise MediaError(f"The tensor is {list(tensor.shape)}. Pass N x C x H x W or C x H x W.")
    _check(batch, str(batch.dtype).removeprefix("torch."), batch.shape[2] * batch.shape[3])
    images, channels = as_floats(batch).permute(0, 2, 3, 1), batch.shape[1]
    parts = [_from_array(image.cpu().numpy()) for image in images] if channels % 2 == 0 else []

    def rebuild(results: list[Frame]) -> Tensor:
        if parts:
            arrays = (back([rgb]) for (_, back), rgb in zip(parts, results, strict=True))
            results = [torch.from_numpy(array).to(tensor.device) for array in arrays]
        stacked = torch.stack([result.permute(2, 0, 1) for result in results])
        stacked = stacked.mean(1, keepdim=True) if channels == 1 else stacked
        stacked = from_floats(stacked, tensor.dtype)
        if parts:
            stacked[:, -1] = batch[:, -1]  # Float32 may not have held it exactly.
        return stacked.reshape(tensor.shape).contiguous()

    return [rgb for (rgb,), _ in parts] or list(images.expand(-1, -1, -1, 3)), rebuild


def _from_pil(image: Image.Image) -> Unpacked:
    """Palette and one-bit images cannot hold a result, and come back as RGB and grey."""
    keyed = "transparency" in image.info
    if image.mode in ("P", "PA"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    elif image.mode == "1" or (keyed and image.mode in ("L", "RGB")):
        image = image.convert({"1": "L"}.get(image.mode, image.mode + "A"))
    direct = image.mode in ("L", "LA", "RGB", "RGBA", "F", "I;16", "I;16L", "I;16B", "I")
    pixels = np.asarray(image if direct else image.convert("RGB"))
    turn, undo = _turns(image)
    parts, back = _from_array(turn(pixels.astype(np.uint16) if image.mode == "I" else pixels))

    def rebuild(results: list[Pixels]) -> Image.Image:
        result = Image.fromarray(undo(back(results)))
        result = result if result.mode == image.mode else result.convert(image.mode)
        result.info.update(image.info)
        return result

    return parts, rebuild


def _turns(image: Image.Image) -> tuple[Callable[[Pixels], Pixels], Callable[[Pixels], Pixels]]:
    """Networks expect the sky on top: how to stand the pixels upright by EXIF, and to undo that."""
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    axes = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}.get(orientation, ())
    other = 1 if orientation in (5, 6, 7, 8) else 0
    return (
        lambda pixels: np.flip(pixels.swapaxes(0, other), axes),
        lambda pixels: np.flip(pixels, axes).swapaxes(0, other),
    )
