"""The fused stage: Numba kernels for a CPU, and Triton's for a GPU. They compile on first use."""

import logging
from functools import cache
from importlib import import_module
from typing import Any

import torch

from foanet_plugin.networks.filters import Window

log = logging.getLogger(__name__)

LANES = 16  # The kernels take channels in a multiple of this.


@cache
def kernels_for(device: torch.device) -> Any:
    """The module whose ``forward`` and ``backward`` run on a device, or None."""
    if device.type != "cuda":
        return import_module(f"{__name__}.on_cpu") if device.type == "cpu" else None
    try:
        kernels, x = import_module(f"{__name__}.on_gpu"), torch.zeros(1, LANES, LANES, LANES)
        x = x.to(device)
        kernels.forward((Window(1),), False, x, x, x, x[:, :1], x, x[:0])
    except Exception as error:  # Triton needs a C compiler, and a system and GPU that it knows.
        log.warning("Using PyTorch's slower operators, as Triton cannot run here (%s).", error)
        return None
    return kernels
