"""Borrows a network for inference, and hands it back in the mode that it was in."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

_LOCK = threading.Lock()
_calls: Counter[int] = Counter()  # Under way, by the id of their network.
_paused: dict[int, list[nn.Module]] = {}  # Its modules that were in training mode.


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """No gradients, and evaluation mode until the last call ends: a run may be training it."""
    key = id(network)
    with _LOCK:
        _calls[key] += 1
        if network.training:
            _paused[key] = [module for module in network.modules() if module.training]
            network.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        with _LOCK:
            _calls[key] -= 1
            if not _calls[key]:
                del _calls[key]
                if paused := _paused.pop(key, None):
                    _resume(network, paused)


def _resume(network: nn.Module, training: list[nn.Module]) -> None:
    network.train()
    for module in set(network.modules()).difference(training):
        module.training = False
