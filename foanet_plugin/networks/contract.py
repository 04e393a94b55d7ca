"""What a network may state about itself. Every attribute is optional; see docs/networks.md."""

from typing import Any, NamedTuple

from foanet_plugin.errors import ConfigError, suggestion

#: Each strategy, with what it calls in place of ``forward``.
_NEEDS = dict(
    whole=(),
    tiled=(),
    banded=("render", "backbone", "block", "channels", "stages"),
    maps=("estimate", "thumbnail_side"),
    cascade=("networks",),
)


class Contract(NamedTuple):
    """A network's statements, with None for those that it does not make.

    Attributes:
        task: What it restores, such as ``dehaze``.
        size_multiple: Its input's height and width must be multiples of this.
        reach: No pixel's result depends on pixels further away than this.
        strategy: How it runs: ``whole``, ``tiled``, ``banded``, ``maps`` or ``cascade``.
        fixed_size: The only height and width that it takes.
    """

    task: str | None = None
    size_multiple: int | None = None
    reach: int | None = None
    strategy: str = "tiled"
    fixed_size: tuple[int, int] | None = None


def contract_of(network: Any) -> Contract:
    """Read and check a network's statements.

    Maps, bands and cascades bypass ``forward``, so a subclass that changes it loses them.

    >>> from torch import nn
    >>> contract_of(nn.Conv2d(3, 3, 1)).strategy
    'tiled'
    """
    name = type(network).__name__
    stated: dict[str, Any] = {key: getattr(network, key, None) for key in Contract._fields}
    contract = Contract(**{key: value for key, value in stated.items() if value is not None})
    for key, least in (("size_multiple", 1), ("reach", 0)):
        if not (stated[key] is None or (isinstance(stated[key], int) and stated[key] >= least)):
            raise ConfigError(f"{name}.{key} is {stated[key]!r}. Give an integer from {least}.")
    strategy = str(contract.strategy)
    if strategy not in _NEEDS:
        raise ConfigError(f"{name}.strategy is {strategy!r}. {suggestion(strategy, _NEEDS)}")
    needs = _NEEDS[strategy]
    if missing := [part for part in needs if not hasattr(network, part)]:
        raise ConfigError(
            f"{name}.strategy is {strategy!r}, which needs {', '.join(missing)}. "
            "Add what is missing, or state 'tiled'."
        )
    if needs and not speaks_for_forward(
        network, "strategy" if hasattr(type(network), "strategy") else needs[0]
    ):
        return contract._replace(strategy="tiled" if strategy == "banded" else "whole")
    return contract


def speaks_for_forward(module: Any, name: str) -> bool:
    """Whether the attribute ``name`` exists, and ``forward`` has not been changed since."""
    for owner in (module, *type(module).__mro__):
        if "forward" in vars(owner) or (owner is not module and name in vars(owner)):
            return name in vars(owner)
    return False


def final_image(output: Any) -> Any:
    """The result in a network's output: itself, or the largest of several, and the last if tied.

    >>> import torch
    >>> final_image([torch.zeros(1, 3, 8, 8), torch.zeros(1, 3, 4, 4)]).shape
    torch.Size([1, 3, 8, 8])
    """
    parts = output if isinstance(output, list | tuple) else [output]
    images = [part for part in parts if getattr(part, "ndim", 0) == 4]
    if not images:
        raise ConfigError(
            f"The network's output, a {type(output).__name__}, holds no N x 3 x H x W image. "
            "Return one, or a list of them."
        )
    return max(reversed(images), key=lambda x: (x.shape[1] == 3, x.shape[2] * x.shape[3]))
