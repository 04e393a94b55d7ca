"""Parameters, multiply-adds and latency. Multiply-adds are those of convolutions and matrices."""

import json
import tempfile
from contextlib import suppress
from copy import deepcopy
from functools import partial
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import onnxruntime
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from foanet_plugin.benchmark.timing import Bench, describe_machine, scene
from foanet_plugin.comparison.methods import Rows, WeightsRun
from foanet_plugin.errors import require
from foanet_plugin.inference import Restorer
from foanet_plugin.inference.probing import Fitted
from foanet_plugin.networks.contract import contract_of
from foanet_plugin.networks.foa import FOA
from foanet_plugin.weights.onnx_files import GraphNetwork

_UNCOUNTED = ("Einsum", "Attention", "DeformConv", "LSTM", "GRU", "RNN", "Integer", "QLinear")


class Cost(NamedTuple):
    """Of one method on one image. None is unknown."""

    parameters: int
    multiply_adds: int | None
    seconds: float


def measure(rows: Rows, size: tuple[int, int], device: torch.device) -> tuple[dict[str, Cost], str]:
    """The cost of each row's first weights, and a sentence on how it was measured."""
    bench, image = Bench(device, repeats=3, scale=0.3, peers={}), scene(*size)
    runs = ((name, run) for name in rows for run in reversed(rows[name]))
    restorers = {name: run.restorer for name, run in runs if isinstance(run, WeightsRun)}
    times = bench.race(*(partial(restorer, image) for restorer in restorers.values()))
    costs = {
        name: Cost(parameter_count(each.network), multiply_adds(each.network, *size), seconds)
        for (name, each), seconds in zip(restorers.items(), times, strict=True)
    }
    machine = "{device}, {threads} thread(s)".format(**describe_machine(bench))
    if any(each.device.type != device.type for each in restorers.values()):
        machine += ", but ONNX files on the CPU"
    return costs, "Costs are for one {}x{} image; latency is the median on {}.".format(
        *size, machine
    )


def parameter_count(network: nn.Module) -> int:
    """Without buffers. Of an ONNX file, the floats that it stores, less statistics and scales."""
    if not isinstance(network, GraphNetwork):
        return sum(tensor.numel() for tensor in network.parameters())
    onnx = require("onnx", "onnx")
    graph, first = (
        onnx.load(network.path, "protobuf", False).graph,
        dict(BatchNormalization=3, Resize=1),
    )
    fixed = {
        x for node in graph.node if node.op_type in first for x in node.input[first[node.op_type] :]
    }
    floats = onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16, onnx.TensorProto.DOUBLE
    stored = (x for x in graph.initializer if x.dims and x.data_type in floats)
    return sum(prod(tensor.dims) for tensor in stored if tensor.name not in fixed)


def multiply_adds(network: nn.Module, width: int, height: int) -> int | None:
    """For one image, with its padding. A network that works by maps counts their estimate."""
    if isinstance(network, GraphNetwork):
        return _Profiled(network.path).multiply_adds(width, height)
    device = next((p.device for p in network.parameters()), torch.device("cpu"))
    size = Fitted(network, device).size_for(height, width)
    if not any(isinstance(module, FOA) for module in network.modules()):
        return _counted(network, size, device=device)
    # The counter cannot see into the CPU kernels, which serve neither shapes alone nor float64.
    with suppress(RuntimeError):  # It reads values, which shapes alone do not have.
        return _counted(deepcopy(network).to("meta"), size, device="meta")
    return _counted(deepcopy(network).double(), size, device=device, dtype=torch.float64)


def _counted(network: Any, size: tuple[int, int], **placing: Any) -> int:
    if contract_of(network).strategy == "maps":
        network, size = network.estimate, (network.thumbnail_side, network.thumbnail_side)
    # Fused attention is hidden from the counter too. It is not used while gradients are on.
    fuses = any(isinstance(x, nn.MultiheadAttention) for x in getattr(network, "modules", tuple)())
    counter = FlopCounterMode(display=False)
    with torch.set_grad_enabled(fuses), sdpa_kernel(SDPBackend.MATH), counter:
        network(torch.full((1, 3, *size), 0.5, **placing))
    return counter.get_total_flops() // 2


class _Profiled(GraphNetwork):
    """Counts from the shapes that ONNX Runtime records, as few graphs state them all."""

    def multiply_adds(self, width: int, height: int) -> int | None:
        restorer, image = Restorer(self), scene(width, height)
        restorer(image)  # This probes the sizes that it takes.
        with tempfile.TemporaryDirectory() as folder:
            options = onnxruntime.SessionOptions()
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.add_session_config_entry("session.disable_prepacking", "1")
            options.enable_profiling, options.profile_file_prefix = True, str(Path(folder, "run"))
            session = onnxruntime.InferenceSession(self.path, options, ["CPUExecutionProvider"])
            self._sessions = dict.fromkeys(self._sessions, session)
            restorer(image)
            events = json.loads(Path(session.end_profiling()).read_bytes())
        nodes = [event["args"] for event in events if "output_type_shape" in event["args"]]
        if any(word in node["op_name"] for node in nodes for word in _UNCOUNTED):
            return None
        return sum(map(_of_node, nodes))


def _of_node(node: dict[str, Any]) -> int:
    if (kind := node["op_name"]) not in ("Conv", "ConvTranspose", "MatMul", "Gemm"):
        return 0
    (a, b, *_), (out, *_) = (
        [shape for each in node[f"{side}_type_shape"] for shape in each.values()]
        for side in ("input", "output")
    )
    if kind.startswith("Conv"):
        return prod(out if kind == "Conv" else a) * prod(b[1:])
    return prod(out) * a[-1] if kind == "MatMul" else prod(a) * out[1]
