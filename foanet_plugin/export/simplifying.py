"""Rewrites a graph of a fixed size in the few operators that OpenCV 4's DNN module gets right."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from foanet_plugin.shipping import session_options


def simplified(proto: Any) -> Any:
    """The same function, with every constant folded and plainer operators."""
    proto = onnx.shape_inference.infer_shapes(_folded(proto))
    rewriter = _Rewriter(proto.graph)
    nodes = [new for node in proto.graph.node for new in rewriter.plainer(node)]
    used = {name for node in nodes for name in node.input}
    constants = [tensor for tensor in proto.graph.initializer if tensor.name in used]
    del proto.graph.node[:], proto.graph.initializer[:]
    proto.graph.node.extend(nodes)
    proto.graph.initializer.extend(constants)
    return proto


def _folded(proto: Any) -> Any:
    """ONNX Runtime's basic level uses standard operators only, though it lists all its domains."""
    with TemporaryDirectory() as folder:
        options, path = session_options(1), Path(folder, "folded.onnx")
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(path)
        onnxruntime.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"])
        folded = onnx.load(path)
    del folded.opset_import[:]
    folded.opset_import.extend(proto.opset_import)
    return folded


class _Rewriter:
    def __init__(self, graph: Any) -> None:
        self.graph = graph
        self.known = {tensor.name: tensor for tensor in graph.initializer}
        self.shapes = {
            value.name: [axis.dim_value for axis in value.type.tensor_type.shape.dim]
            for value in (*graph.input, *graph.value_info, *graph.output)
        }

    def plainer(self, node: Any) -> Iterator[Any]:
        """Nodes that compute what this one does."""
        kind, (first, *_), out = node.op_type, node.input, node.output[0]
        if kind in ("Unsqueeze", "Squeeze"):  # It takes one axis at most.
            yield helper.make_node("Reshape", [first, self._constant(self.shapes[out])], [out])
        elif kind == "HardSigmoid":  # It takes any product with one for a HardSwish.
            node.output[0] = f"{out}_gate"
            yield node
            yield helper.make_node("Relu", [node.output[0]], [out])
        elif kind == "Slice" and (axis := self._flipped_axis(node)) is not None:
            backwards = self._constant(np.arange(self.shapes[out][axis])[::-1])
            yield helper.make_node("Gather", [first, backwards], [out], axis=axis)
        elif kind == "MatMul" and (stack := self._value(node.input[1])).ndim > 2:
            # It broadcasts a stack of matrices over a batch wrongly.
            shape = *self.shapes[out][:-2], *stack.shape[-2:]
            node.input[1] = self._constant(np.broadcast_to(stack, shape))
            yield node
        else:
            yield node

    def _flipped_axis(self, node: Any) -> int | None:
        """The one axis that a slice reverses whole. It takes no negative step."""
        settings = [self._value(name).tolist() for name in node.input[3:]]
        whole = self.shapes[node.input[0]] == self.shapes[node.output[0]]
        return settings[0][0] if whole and settings[1:] == [[-1]] else None

    def _value(self, name: str) -> Any:
        """A constant's values; or none, for what is computed."""
        return numpy_helper.to_array(self.known[name]) if name in self.known else np.empty(0)

    def _constant(self, value: Any) -> str:
        name = f"plain_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name
