"""Derives the graphs that ``foanet_plugin.shipping`` runs, from the shipped models' networks."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from onnx import TensorProto
from torch import Tensor, nn

from foanet_plugin.export.tracing import optimised, traced
from foanet_plugin.networks.contract import contract_of
from foanet_plugin.shipping import INDEX, shipped
from foanet_plugin.weights import read_weights

_FACTS = dict(
    maps=("thumbnail_side", "skips_borders", "passes"),
    tiled=("size_multiple", "reach", "pixel_bytes"),
)


class _Step(nn.Module):
    """What a network's strategy calls."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network, self.by_maps = network, contract_of(network).strategy == "maps"

    def forward(self, image: Tensor) -> Tensor:
        if self.by_maps:
            return self.network.estimate(image)
        # Tiles come padded. Saying so in the shape keeps any padding out of the graph.
        unit = self.network.size_multiple
        rows, columns = (length // unit for length in image.shape[2:])
        return self.network(image.reshape(1, 3, unit * rows, unit * columns))


def derive_graphs(folder: Path = INDEX.parent) -> list[str]:
    """Write the graphs and their index, and name the models that have them.

    Those are the ones whose networks all work by maps or in exact tiles.
    """
    index = {}
    for name in shipped():
        model = read_weights(name).build().eval()
        parts = dict(_parts(model))
        if not all(contract_of(part).strategy in _FACTS for part in parts.values()):
            continue
        graphs = []
        for prefix, part in parts.items():
            strategy = contract_of(part).strategy
            file = f"{name}.{prefix.replace('networks.', '')}onnx"
            (folder / file).write_bytes(_graph(_Step(part), prefix))
            facts = {key: getattr(part, key) for key in _FACTS[strategy]}
            graphs.append(dict(file=file, prefix=prefix, strategy=strategy, **facts))
        index[name] = dict(task=model.task, graphs=graphs)
    (folder / INDEX.name).write_text(json.dumps(index, indent=2) + "\n")
    return list(index)


def _parts(network: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A cascade's networks in order, each with the prefix of its tensors' names."""
    if contract_of(network).strategy != "cascade":
        yield prefix, network
        return
    for name, part in network.networks.items():
        yield from _parts(part, f"{prefix}networks.{name}.")


def _graph(step: _Step, prefix: str) -> bytes:
    """The weights are inputs while it is optimised, so that none is folded into a constant."""
    network = step.network
    if step.by_maps:
        model = traced(step, torch.rand(1, 3, network.thumbnail_side, network.thumbnail_side), {})
    else:
        unit = network.size_multiple
        free = {2: unit * torch.export.Dim("rows"), 3: unit * torch.export.Dim("columns")}
        model = traced(step, torch.rand(1, 3, 5 * unit, 7 * unit), free)
    state = network.state_dict()
    for key in state:
        if (value := model.graph.initializers.pop(f"network.{key}", None)) is not None:
            value.name, value.const_value = prefix + key, None
            model.graph.inputs.append(value)
    proto = optimised(model)
    del proto.graph.input[1:], proto.graph.value_info[:]
    for key, tensor in state.items():
        stand_in = proto.graph.initializer.add(
            name=prefix + key,
            dims=tensor.shape,
            data_type=TensorProto.FLOAT,
            data_location=TensorProto.EXTERNAL,
        )
        stand_in.external_data.add(key="location", value="weights")
    return proto.SerializeToString()
