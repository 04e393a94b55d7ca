"""Follows a module's forward pass, and gives it as an ONNX model."""

import logging
import warnings
from collections.abc import Mapping
from typing import Any

import torch
from onnxscript import ir, optimizer
from torch import Tensor, nn

from foanet_plugin.errors import FoanetError

_REMEDY = "Keep Python's own tests and arithmetic on sizes and values out of its forward."


def traced(module: nn.Module, example: Tensor, free: Mapping[int, Any]) -> Any:
    """An ``onnx_ir`` model from ``image`` to ``restored``, not yet optimised.

    ``free`` names the input's axes that may have any length.
    """
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")
            program = torch.onnx.export(
                module.eval(),
                (example,),
                input_names=["image"],
                output_names=["restored"],
                dynamic_shapes=(dict(free),) if free else None,
                opset_version=18,
                dynamo=True,
                optimize=False,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).strip().splitlines()[0]
        raise FoanetError(f"This network cannot be exported ({reason}). {_REMEDY}") from error
    assert program is not None
    shape: Any = program.model.graph.inputs[0].shape
    if any(isinstance(shape[axis], int) for axis in free):
        raise FoanetError(f"This network cannot be exported for every image size. {_REMEDY}")
    return program.model


def optimised(model: Any) -> Any:
    """Its ``ModelProto``, with constants folded."""
    proto = ir.to_proto(optimizer.optimize(model))
    graph = proto.graph
    values = *graph.value_info, *graph.input, *graph.output, *graph.initializer
    for part in (graph, *graph.node, *values):
        part.ClearField("metadata_props")  # Stack traces, with this computer's paths in them.
    return proto
