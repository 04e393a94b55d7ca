"""Reads weights from any supported file without running code, and writes weight files.

Weight file format 1 is safetensors. Its metadata has ``foanet_weights`` (the version),
``network`` (the network's config as JSON) and ``card`` (facts about its training, as JSON).
"""

import json
import os
import pickle
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from foanet_plugin import files
from foanet_plugin.errors import ConfigError, WeightsError, examples
from foanet_plugin.registry import MODELS
from foanet_plugin.weights.description import check_description

WEIGHTS_VERSION = 1
CHECKPOINT_VERSION = 1
_WRAPPERS = ("state_dict", "params_ema", "params")
_PREFIXES = ("module.", "_orig_mod.", "network.", "generator.")


def shipped() -> dict[str, Path]:
    """The weight files in the package, by name."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.safetensors"))}


@dataclass(frozen=True)
class Weights:
    """A network's tensors, its config if the file has one, and facts about its training."""

    source: str
    state: dict[str, Tensor]
    network: dict[str, Any] | None = None
    card: dict[str, Any] = field(default_factory=dict)

    def build(self, network: Mapping[str, Any] | None = None) -> nn.Module:
        """The loaded network: the given one, or else the one that the file describes."""
        return self.load_into(MODELS.build(network or self.description()))

    def description(self) -> dict[str, Any]:
        """The file's network config, once it has been found harmless."""
        if self.network is None:
            raise WeightsError(
                f"{self.source} does not describe its network. Make a file that does: "
                "foanet publish WEIGHTS --config CONFIG -o model.safetensors"
            )
        try:
            check_description(self.network)
        except ConfigError as error:
            raise WeightsError(f"Cannot build the network in {self.source}: {error}") from error
        return self.network

    def load_into(self, module: nn.Module) -> nn.Module:
        """Load every tensor, or none."""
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


def read_weights(name: str | os.PathLike[str]) -> Weights:
    """Read a shipped name, a weight file, a checkpoint, or another toolbox's state dict."""
    path = shipped().get(name, Path(name)) if isinstance(name, str) else Path(name)
    if not path.is_file():
        raise WeightsError(
            f"There is no weight file {path}. Give a file, or one of: {', '.join(shipped())}."
        )
    reader = _read_safetensors if path.suffix.lower() == ".safetensors" else _read_torch
    weights = reader(path)
    if broken := [key for key, value in weights.state.items() if not value.isfinite().all()]:
        raise WeightsError(f"{path} holds NaN or infinity in {examples(broken, 3)}. Use another.")
    return weights


def write_weights(path: Path, weights: Weights) -> None:
    """Write a weight file that describes its own network."""
    if path.suffix.lower() != ".safetensors":
        raise WeightsError(f"Cannot write weights as {path}. End the name in .safetensors.")
    metadata = dict(foanet_weights=WEIGHTS_VERSION, network=weights.network, card=weights.card)
    tensors = {
        key: value.detach().cpu().contiguous().clone() for key, value in weights.state.items()
    }
    content = safetensors.torch.save(tensors, {k: json.dumps(v) for k, v in metadata.items()})
    files.write(path, content, durable=True)


def read_checkpoint(path: Path) -> Any:
    """Load a ``.pth`` file that holds only tensors and plain data."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if damaged := archive.testzip():
                    raise zipfile.BadZipFile(f"wrong checksum in {damaged}")
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise WeightsError(
            f"{path} is not a file of tensors and plain data, and loading it could run code. "
            "If you trust it, save its state dict alone with torch.save."
        ) from error
    except Exception as error:  # A damaged pickle can fail in any way.
        raise WeightsError(f"{path} is damaged ({error!r:.100}). Use another copy.") from error


def check_version(path: Path, version: int, newest: int) -> None:
    """Refuse a format from a later release."""
    if version > newest:
        raise WeightsError(f"{path} has format {version}. Upgrade foanet_plugin to read it.")


def unwrap(content: Any, source: str) -> dict[str, Tensor]:
    """The network's own tensors, out of the wrappers and prefixes that toolboxes add."""
    if isinstance(content, Mapping):
        content = next((content[key] for key in _WRAPPERS if key in content), content)
    if not isinstance(content, Mapping) or not all(isinstance(v, Tensor) for v in content.values()):
        raise WeightsError(f"{source} holds no weights. Save them under the key 'state_dict'.")
    state = dict(content)
    for prefix in _PREFIXES:
        # A whole model also holds its losses and preprocessor, which are not the network's.
        own = [key for key in state if not key.startswith(("objective.", "data_preprocessor."))]
        if own and all(key.startswith(prefix) for key in own):
            state = {key.removeprefix(prefix): state[key] for key in own}
    return state


def _read_torch(path: Path) -> Weights:
    content = read_checkpoint(path)
    state = unwrap(content, str(path))
    meta = content.get("meta", {})
    check_version(path, meta.get("foanet_checkpoint", 0), CHECKPOINT_VERSION)
    return Weights(str(path), state, meta.get("network"), meta.get("card", {}))


def _read_safetensors(path: Path) -> Weights:
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata, names = file.metadata() or {}, file.keys()
            state = unwrap({name: file.get_tensor(name) for name in names}, str(path))
        check_version(path, int(metadata.get("foanet_weights", 0)), WEIGHTS_VERSION)
        network, card = metadata.get("network", "null"), metadata.get("card", "{}")
        return Weights(str(path), state, json.loads(network), json.loads(card))
    except (safetensors.SafetensorError, OSError, ValueError) as error:
        raise WeightsError(f"{path} is damaged ({error}). Use another copy.") from error
