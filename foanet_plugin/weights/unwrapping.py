"""Finds the network's tensors and its config in what a toolbox saved."""

import ast
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from foanet_plugin.errors import WeightsError

_WRAPPERS = ("state_dict", "params_ema", "params-ema", "params", "model_state_dict", "model", "net")
_PREFIXES = ("module.", "_orig_mod.", "network.", "generator.")
# A whole model also holds its losses and preprocessor, which are not the network's.
_OTHER_PARTS = ("objective.", "data_preprocessor.")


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
