"""Exports a network as one ONNX file, and keeps the file only if it agrees with PyTorch."""

import json
from pathlib import Path

import onnxruntime
import torch
from torch import Tensor, nn

from foanet_plugin import files
from foanet_plugin.errors import FoanetError
from foanet_plugin.export.simplifying import simplified
from foanet_plugin.export.tracing import optimised, traced
from foanet_plugin.inference.probing import Fitted
from foanet_plugin.networks.contract import Contract, final_image
from foanet_plugin.networks.padding import call_padded, round_up
from foanet_plugin.weights.onnx_files import CONTRACT_KEY

TOLERANCE = 1e-4
_CHECKS = ((1, 97, 131), (2, 260, 203))
_LARGEST = 7680 * 4320


class _Complete(nn.Module):
    """The network with the padding, clipping and rounding that ``Restorer`` would give it."""

    def __init__(self, network: nn.Module, multiple: int) -> None:
        super().__init__()
        self.network, self.multiple = network, multiple

    def forward(self, image: Tensor) -> Tensor:
        if image.is_floating_point():
            return self._restored(image)
        restored = self._restored(image.float().permute(0, 3, 1, 2) / 255)
        return (255 * restored + 0.5).permute(0, 2, 3, 1).to(torch.uint8)

    def _restored(self, image: Tensor) -> Tensor:
        if self.multiple == 1:
            return final_image(self.network(image)).clamp(0, 1)
        size = round_up(image.shape[2], self.multiple), round_up(image.shape[3], self.multiple)
        return call_padded(self.network, image, size).clamp(0, 1)


def export_onnx(
    network: nn.Module, path: Path, size: tuple[int, int] | None = None, frames: bool = False
) -> float:
    """Write one file from ``image`` to ``restored``, and return how far it is from PyTorch.

    Args:
        network: What to export.
        path: The file.
        size: The width and height of the one image that it takes. The default is any batch.
        frames: Take and give 8-bit ``N x H x W x 3`` RGB, and not ``N x 3 x H x W`` in [0, 1].
    """
    if path.suffix.lower() != ".onnx":
        raise FoanetError(f"Cannot write a model as {path}. End the name in .onnx.")
    if getattr(network, "cpu_only", False):
        raise FoanetError("These weights are an ONNX file already. Use them as they are.")
    if size and not (min(size) > 0 and size[0] * size[1] <= _LARGEST):
        raise FoanetError(f"Cannot export for {size[0]}x{size[1]}. Choose a size up to 7680x4320.")
    fitted = Fitted(network.cpu().eval(), torch.device("cpu"))
    with torch.no_grad():
        model = _Complete(network, fitted.multiple).eval()
    if size:
        checks = [_hazy_pattern(1, size[1], size[0], frames)]
        proto = simplified(optimised(traced(model, torch.zeros_like(checks[0]), {})))
    else:
        checks = [_hazy_pattern(*shape, frames) for shape in _CHECKS]
        example = _hazy_pattern(2, 35 + 2 * fitted.multiple, 50 + 3 * fitted.multiple, frames)
        free = {0: "batch", 2 - frames: "height", 3 - frames: "width"}
        proto = optimised(traced(model, example, free))
    proto.metadata_props.add(key=CONTRACT_KEY, value=json.dumps(_statements(fitted)._asdict()))
    content = proto.SerializeToString()
    worst, allowed = _difference(content, model, checks), 1 if frames else TOLERANCE
    if not worst <= allowed:
        raise FoanetError(
            f"The exported model differs from PyTorch by {worst:.2g}, above {allowed:g}, so "
            f"{path} was not written. Check your own components for steps that ONNX cannot follow."
        )
    files.write(path, content)
    return worst


@torch.no_grad()
def _difference(content: bytes, model: nn.Module, images: list[Tensor]) -> float:
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    results = (torch.from_numpy(session.run(None, dict(image=x.numpy()))[0]) for x in images)
    gaps = [(y.float() - model(x)).abs().max() for x, y in zip(images, results, strict=True)]
    return float(torch.stack(gaps).max())


def _statements(fitted: Fitted) -> Contract:
    """A graph can be run only whole or in tiles, and tiles would each get their own maps."""
    strategy = "tiled" if fitted.contract.strategy in ("tiled", "banded") else "whole"
    return fitted.contract._replace(size_multiple=fitted.multiple, strategy=strategy)


def _hazy_pattern(count: int, height: int, width: int, frames: bool) -> Tensor:
    generator = torch.Generator().manual_seed(0)
    coarse = torch.rand(count, 3, 9, 9, generator=generator)
    scene = nn.functional.interpolate(coarse, (height, width), mode="bilinear")
    image = 0.3 + 0.5 * scene + 0.1 * torch.rand(scene.shape, generator=generator)
    return (255 * image).byte().permute(0, 2, 3, 1).contiguous() if frames else image
