"""Exports a network to ONNX, and keeps the file only if it agrees with PyTorch."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from foanet_plugin import files
from foanet_plugin.errors import FoanetError, require
from foanet_plugin.inference.probing import Fitted
from foanet_plugin.networks.contract import Contract, final_image
from foanet_plugin.networks.padding import call_padded, round_up
from foanet_plugin.weights.onnx_files import CONTRACT_KEY

TOLERANCE = 1e-4
_REMEDY = "Keep Python's own tests and arithmetic on sizes and values out of its forward."
_CHECKS = ((1, 3, 97, 131), (2, 3, 260, 203))


class _Complete(nn.Module):
    """The network with the padding and clipping that ``Restorer`` would give it."""

    def __init__(self, network: nn.Module, multiple: int) -> None:
        super().__init__()
        self.network, self.multiple = network, multiple

    def forward(self, image: Tensor) -> Tensor:
        if self.multiple == 1:
            return final_image(self.network(image)).clamp(0, 1)
        size = round_up(image.shape[2], self.multiple), round_up(image.shape[3], self.multiple)
        return call_padded(self.network, image, size).clamp(0, 1)


def export_onnx(network: nn.Module, path: Path) -> float:
    """Write one file from ``image`` to ``restored``, both ``N x 3 x H x W`` RGB in [0, 1].

    Returns its largest difference from PyTorch, on two sizes other than the traced one.
    """
    if path.suffix.lower() != ".onnx":
        raise FoanetError(f"Cannot write a model as {path}. End the name in .onnx.")
    runtime = require("onnxruntime", "onnx")
    require("onnxscript", "onnx")
    if getattr(network, "cpu_only", False):
        raise FoanetError("These weights are an ONNX file already. Use them as they are.")
    fitted = Fitted(network.cpu().eval(), torch.device("cpu"))
    with torch.no_grad():
        model = _Complete(network, fitted.multiple).eval()
    proto = _traced(model, fitted.multiple)
    proto.metadata_props.add(key=CONTRACT_KEY, value=json.dumps(_statements(fitted)._asdict()))
    content = proto.SerializeToString()
    session = runtime.InferenceSession(content, providers=["CPUExecutionProvider"])
    generator, differences = torch.Generator().manual_seed(0), []
    for shape in _CHECKS:
        image = _hazy_pattern(shape, generator)
        with torch.no_grad():
            result = torch.from_numpy(session.run(None, {"image": image.numpy()})[0])
            differences.append((result - model(image)).abs().max())
    worst = float(torch.stack(differences).max())
    if not worst <= TOLERANCE:
        raise FoanetError(
            f"The exported model differs from PyTorch by {worst:.2g}, above {TOLERANCE:g}, so "
            f"{path} was not written. Check your own components for steps that ONNX cannot follow."
        )
    files.write(path, content)
    return worst


def _statements(fitted: Fitted) -> Contract:
    """A graph can be run only whole or in tiles, and tiles would each get their own maps."""
    strategy = "tiled" if fitted.contract.strategy in ("tiled", "banded") else "whole"
    return fitted.contract._replace(size_multiple=fitted.multiple, strategy=strategy)


def _traced(model: nn.Module, multiple: int) -> Any:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")
            program = torch.onnx.export(
                model,
                (torch.rand(2, 3, 35 + 2 * multiple, 50 + 3 * multiple),),
                input_names=["image"],
                output_names=["restored"],
                dynamic_shapes=({0: "batch", 2: "height", 3: "width"},),
                opset_version=18,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).strip().splitlines()[0]
        raise FoanetError(f"This network cannot be exported ({reason}). {_REMEDY}") from error
    assert program is not None
    proto = program.model_proto
    graph = proto.graph
    if not all(graph.input[0].type.tensor_type.shape.dim[axis].dim_param for axis in (0, 2, 3)):
        raise FoanetError(f"This network cannot be exported for every image size. {_REMEDY}")
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        part.ClearField("metadata_props")  # Stack traces, with this computer's paths in them.
    return proto


def _hazy_pattern(shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    coarse = torch.rand(shape[0], 3, 9, 9, generator=generator)
    scene = nn.functional.interpolate(coarse, shape[2:], mode="bilinear")
    return 0.3 + 0.5 * scene + 0.1 * torch.rand(shape, generator=generator)
