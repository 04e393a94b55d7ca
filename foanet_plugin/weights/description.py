"""What a weight file says of its network: checked, as it may come from anyone, and summed up."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from torch import nn

from foanet_plugin.errors import ConfigError, FoanetError
from foanet_plugin.registry import MODELS, SCOPE, lookup

if TYPE_CHECKING:
    from foanet_plugin.weights.stored import Weights

# MMEngine modules follow text in these settings to other files, which they unpickle.
_FILE_SETTINGS = ("pretrained", "checkpoint", "ckpt", "_path", "_url")
_STATISTICS = ("running_mean", "running_var", "num_batches_tracked")


class Summary(NamedTuple):
    """What ``foanet models`` shows of any weights. ``parameters`` is None for an ONNX file."""

    network: str
    task: str | None
    parameters: int | None

    def __str__(self) -> str:
        size = "" if self.parameters is None else f", {self.parameters:,} parameters"
        return f"{self.network}, {f'for {self.task}' if self.task else 'no task stated'}{size}"


def describe(weights: Weights) -> Summary:
    """The network's name, its task and its size, in which buffers do not count.

    If the network cannot be built here, only BatchNorm's buffers can be told from parameters.
    """
    name = str((weights.network or {}).get("type", "a network"))
    try:
        network = weights.build()
    except FoanetError:
        if weights.graph:
            raise
        counted = (value for key, value in weights.state.items() if not key.endswith(_STATISTICS))
        return Summary(name, weights.task, sum(tensor.numel() for tensor in counted))
    count = None if weights.graph else sum(tensor.numel() for tensor in network.parameters())
    name = name if weights.network else getattr(network, "architecture", name)
    return Summary(name, weights.task or getattr(network, "task", None), count)


def stated_task(network: Mapping[str, Any]) -> str | None:
    """The task that a network's config or its class states."""
    try:
        task = network.get("task") or getattr(lookup(network.get("type"), MODELS), "task", None)
    except FoanetError:
        return None
    return task if isinstance(task, str) else None


def check_description(description: Any, initialiser: bool = False) -> None:
    """Allow only plain settings, and types that are registered networks or their parts.

    In an ``init_cfg``, a type names an initialiser instead.
    """
    for settings in _leaves(description):
        for key, item in settings.items() if isinstance(settings, Mapping) else ():
            if key == "type" and not initialiser:
                _check_type(item)
            elif key == "_scope_" and item != SCOPE:
                raise ConfigError(f"the scope {item!r} is not {SCOPE!r}")
            elif _names_a_file(str(key), item):
                raise ConfigError(f"the setting {key!r} would load another file")
            check_description(item, initialiser or key == "init_cfg")


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _names_a_file(key: str, value: Any) -> bool:
    """Numbers and switches, as in ``drop_path_rate`` and ``use_checkpoint``, name none."""
    if "pretrained" in key and value is True:  # The module knows the address itself.
        return True
    suspect = any(word in key.replace("drop_path", "") for word in _FILE_SETTINGS)
    return suspect and any(item and not isinstance(item, int | float) for item in _leaves(value))


def _check_type(name: Any) -> None:
    component = lookup(name, MODELS)
    ours = component in MODELS.module_dict.values()
    theirs = component.__module__.startswith(("mmagic.models.editors.", "torch.nn.modules."))
    is_module = isinstance(component, type) and issubclass(component, nn.Module)
    if not (is_module and (ours or theirs)) or hasattr(component, "train_step"):
        raise ConfigError(f"{name!r} is not a plain network")
