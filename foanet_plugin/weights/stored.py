"""Reads weights from any supported file without running code, and writes weight files.

Weight file format 1 is safetensors. Its metadata has ``foanet_weights`` (the version),
``network`` (the network's config as JSON) and ``card`` (its ``task`` and other facts, as JSON).
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor, nn

from foanet_plugin import files
from foanet_plugin.errors import ConfigError, WeightsError, examples
from foanet_plugin.pth import read_checkpoint, skipping_logs
from foanet_plugin.registry import MODELS
from foanet_plugin.shipping import locate, shipped
from foanet_plugin.weights.description import check_description, stated_task
from foanet_plugin.weights.onnx_files import GraphNetwork
from foanet_plugin.weights.recognised import UnrecognisedError, recognise
from foanet_plugin.weights.unwrapping import network_in_config, unwrap

WEIGHTS_VERSION = 1
CHECKPOINT_VERSION = 1


@dataclass(frozen=True)
class Weights:
    """A network's tensors, its config if the file has one, and facts about its training.

    An ONNX file has none of these, only ``graph``, its path.
    """

    source: str
    state: dict[str, Tensor]
    network: dict[str, Any] | None = None
    card: dict[str, Any] = field(default_factory=dict)
    graph: Path | None = None

    @property
    def task(self) -> str | None:
        """What the card says that they restore, or else what their network's description does."""
        return self.card.get("task") or (stated_task(self.network) if self.network else None)

    def build(self, network: Mapping[str, Any] | None = None) -> nn.Module:
        """The loaded network: the given one, or else the one that the file describes.

        An ONNX file is its own network. So are undescribed weights that spandrel recognises,
        unless the given network has their tensors' names.
        """
        if self.graph:
            return GraphNetwork(self.graph)
        module = MODELS.build(network or self.description()) if network or self.network else None
        if module is None or (not self.network and module.state_dict().keys() != self.state.keys()):
            try:
                return recognise(self.state, self.source)
            except UnrecognisedError as error:
                if module is None:
                    raise WeightsError(f"{self._undescribed()}\n{error}") from error
        if self.card.get("task"):
            vars(module)["task"] = self.card["task"]
        return self.load_into(module)

    def description(self) -> dict[str, Any]:
        """The file's network config, once it has been found harmless."""
        self.require_tensors()
        if self.network is None:
            raise WeightsError(self._undescribed())
        try:
            check_description(self.network)
        except ConfigError as error:
            raise WeightsError(f"Cannot build the network in {self.source}: {error}") from error
        return self.network

    def load_into(self, module: nn.Module) -> nn.Module:
        """Load every tensor, or none."""
        self.require_tensors()
        wanted, given = module.state_dict(), self.state
        problems = {
            "missing": [key for key in wanted if key not in given],
            "unexpected": [key for key in given if key not in wanted],
            "wrong shape": [
                f"{key} is {list(given[key].shape)}, not {list(value.shape)}"
                for key, value in wanted.items()
                if key in given and given[key].shape != value.shape
            ],
        }
        if found := [f"  {kind}: {examples(keys, 3)}" for kind, keys in problems.items() if keys]:
            head = f"The weights in {self.source} do not fit this {type(module).__name__}:"
            raise WeightsError("\n".join([head, *found, "Use the config they were trained with."]))
        module.load_state_dict(given)
        return module

    def require_tensors(self) -> None:
        """Refuse an ONNX file, which can only be run."""
        if self.graph:
            raise WeightsError(
                f"{self.source} is an ONNX file, which serves only to restore and to test. "
                "Use the weights that it was exported from."
            )

    def _undescribed(self) -> str:
        return (
            f"{self.source} does not describe its network. Make a file that does: "
            "foanet publish WEIGHTS --config CONFIG -o model.safetensors"
        )


def read_weights(name: str | os.PathLike[str]) -> Weights:
    """Read a shipped name, a weight file, a checkpoint, a state dict or an ONNX file."""
    path = locate(name)
    if not path.is_file():
        raise WeightsError(
            f"There is no weight file {path}. Give a file, or one of: {', '.join(shipped())}."
        )
    if path.suffix.lower() == ".onnx":
        return Weights(str(path), {}, graph=path.absolute())
    reader = _read_safetensors if path.suffix.lower() == ".safetensors" else _read_torch
    weights = reader(path)
    if not isinstance(weights.card, dict) or not isinstance(weights.network, dict | None):
        raise WeightsError(f"{path} has a damaged card or network description. Use another copy.")
    if broken := [key for key, value in weights.state.items() if not value.isfinite().all()]:
        raise WeightsError(f"{path} holds NaN or infinity in {examples(broken, 3)}. Use another.")
    return weights


def write_weights(path: Path, weights: Weights) -> None:
    """Write a weight file that describes its own network."""
    if path.suffix.lower() != ".safetensors":
        raise WeightsError(f"Cannot write weights as {path}. End the name in .safetensors.")
    weights.require_tensors()
    card = (dict(task=weights.task) if weights.task else {}) | weights.card
    metadata = dict(foanet_weights=WEIGHTS_VERSION, network=weights.network, card=card)
    tensors = {
        key: value.detach().cpu().contiguous().clone() for key, value in weights.state.items()
    }
    content = safetensors.torch.save(tensors, {k: json.dumps(v) for k, v in metadata.items()})
    files.write(path, content, durable=True)


def check_version(path: Path, version: int, newest: int) -> None:
    """Refuse a format from a later release."""
    if version > newest:
        raise WeightsError(f"{path} has format {version}. Upgrade foanet_plugin to read it.")


def _read_torch(path: Path) -> Weights:
    with skipping_logs():
        content = read_checkpoint(path)
    state = unwrap(content, str(path))
    meta = content["meta"] if isinstance(content.get("meta"), Mapping) else {}
    check_version(path, meta.get("foanet_checkpoint", 0), CHECKPOINT_VERSION)
    network = meta.get("network") or network_in_config(meta.get("cfg"))
    return Weights(str(path), state, network, meta.get("card", {}))


def _read_safetensors(path: Path) -> Weights:
    try:
        data = path.read_bytes()  # The library's own opening refuses a path that is not UTF-8.
        state = unwrap(dict(sorted(safetensors.torch.load(data).items())), str(path))
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        metadata = header.get("__metadata__") or {}
        check_version(path, int(metadata.get("foanet_weights", 0)), WEIGHTS_VERSION)
        network, card = metadata.get("network", "null"), metadata.get("card", "{}")
        return Weights(str(path), state, json.loads(network), json.loads(card))
    except (safetensors.SafetensorError, OSError, ValueError) as error:
        raise WeightsError(f"{path} is damaged ({error}). Use another copy.") from error
