"""Opens PyTorch files, ours and other toolboxes', without running anything in them."""

import ast
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from foanet_plugin.errors import WeightsError

_WRAPPERS = ("state_dict", "params_ema", "params-ema", "params", "model_state_dict", "model", "net")
_PREFIXES = ("module.", "_orig_mod.", "network.", "generator.")
# A whole model also holds its losses and preprocessor, which are not the network's.
_OTHER_PARTS = ("objective.", "data_preprocessor.")


class _Skipped:
    """Stands in for an object beside the weights, so that its own class is never called."""

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, _: Any) -> None:
        pass


#: What training scripts keep beside their weights: logs, scores and options.
_STAND_INS: list[Any] = [
    (OrderedDict, "mmengine.config.config.ConfigDict"),
    (_Skipped, "mmengine.logging.history_buffer.HistoryBuffer"),
    (_Skipped, "builtins.getattr"),  # How a HistoryBuffer names its methods.
    (_Skipped, "argparse.Namespace"),
    (_Skipped, "numpy.dtype"),
    (_Skipped, "numpy.ndarray"),
    *(
        (_Skipped, f"numpy.{core}.multiarray.{name}")
        for core in ("core", "_core")
        for name in ("_reconstruct", "scalar")
    ),
]


def read_checkpoint(path: Path) -> Any:
    """Load a ``.pth`` file that holds only tensors and plain data."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if damaged := archive.testzip():
                    raise zipfile.BadZipFile(f"wrong checksum in {damaged}")
                if any(name.endswith("/constants.pkl") for name in archive.namelist()):
                    raise pickle.UnpicklingError("a TorchScript program")
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise WeightsError(
            f"{path} is not a file of tensors and plain data, and loading it could run code. "
            "If you trust it, save its state dict alone with torch.save."
        ) from error
    except Exception as error:  # A damaged pickle can fail in any way.
        raise WeightsError(f"{path} is damaged ({error!r:.100}). Use another copy.") from error


def skipping_logs() -> AbstractContextManager[None]:
    """Lets ``read_checkpoint`` pass logs, NumPy values and options, as empty stand-ins."""
    return torch.serialization.safe_globals(_STAND_INS)


def unwrap(content: Any, source: str) -> dict[str, Tensor]:
    """The network's own tensors, out of the wrappers and prefixes that toolboxes add."""
    for _ in range(2):  # Some wrap twice, as in model=dict(state_dict=...).
        if isinstance(content, Mapping):
            inner = (content.get(key) for key in (content if len(content) == 1 else _WRAPPERS))
            content = next((item for item in inner if isinstance(item, Mapping)), content)
    if not isinstance(content, Mapping) or not all(
        isinstance(key, str) and isinstance(value, Tensor) for key, value in content.items()
    ):
        raise WeightsError(f"{source} holds no weights. Save them under the key 'state_dict'.")
    state = dict(content)
    for prefix in _PREFIXES:
        own = [key for key in state if not key.startswith(_OTHER_PARTS)]
        if own and all(key.startswith(prefix) for key in own):
            state = {key.removeprefix(prefix): state[key] for key in own}
    return state


def network_in_config(text: Any) -> dict[str, Any] | None:
    """``model.network`` from the config text that MMEngine stores, if it is plain data.

    >>> network_in_config("model = dict(losses=f(), network=dict(type='UNet', widths=(8, 16)))")
    {'type': 'UNet', 'widths': [8, 16]}
    """
    try:
        assigned = {
            ast.unparse(line.targets[0]): line.value
            for line in ast.parse(text).body
            if isinstance(line, ast.Assign)
        }
        network = _plain(_entries(assigned["model"])["network"])
    except SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError:
        return None
    return network if isinstance(network, dict) else None


def _entries(node: ast.expr) -> dict[Any, ast.expr]:
    match node:
        case ast.Call(ast.Name("dict"), [], keywords) if all(word.arg for word in keywords):
            return {word.arg: word.value for word in keywords}
        case ast.Call(ast.Name("dict"), [ast.Dict() as inner], []):
            return _entries(inner)
        case ast.Dict(keys, values):
            return {_plain(key): value for key, value in zip(keys, values, strict=True)}
    raise ValueError("not a dict of plain data")


def _plain(node: Any) -> Any:
    if isinstance(node, ast.Call | ast.Dict):
        return {key: _plain(value) for key, value in _entries(node).items()}
    if isinstance(node, ast.List | ast.Tuple):
        return [_plain(item) for item in node.elts]
    return ast.literal_eval(node)
