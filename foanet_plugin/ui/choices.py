"""The models that the page offers."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import nn

from foanet_plugin.errors import FoanetError, suggestion
from foanet_plugin.inference import Restorer
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.weights import read_weights, shipped

_OWN = "your weights"


class Choices:
    """Every shipped model, and the command's own restorer, which is ``first``.

    The latest result is remembered, so that a slow model does not run again for another view of
    it or for its download. For one thread at a time.
    """

    def __init__(self, given: Restorer) -> None:
        self.summaries: dict[str, str] = {}
        self._restorers: dict[str, Restorer] = {}
        for name in shipped():
            weights = read_weights(name)
            self.summaries[name] = weights.card.get("summary", "")
            self._restorers[name] = Restorer(weights.build(), given.device, memory=given.memory)
        same = (name for name, r in self._restorers.items() if _same(r.network, given.network))
        self.first, self.strength = next(same, _OWN), given.strength
        self.summaries.setdefault(self.first, "What you gave as --weights.")
        self._restorers[self.first] = given
        self._latest: tuple[tuple[str, float], Pixels, Pixels] | None = None

    def restore(self, name: str, strength: float) -> Callable[[Pixels], Pixels]:
        """What one model does to pixels at this strength."""
        if name not in self._restorers:
            raise FoanetError(f"No model is called {name!r}. {suggestion(name, self._restorers)}")
        return partial(self._remembered, name, strength)

    def _remembered(self, name: str, strength: float, pixels: Pixels) -> Pixels:
        if not self._is_latest((name, strength), pixels):
            self._latest = None  # Its memory is free for the work.
            self._latest = (name, strength), pixels, self._restorers[name](pixels, strength)
        assert self._latest
        return self._latest[2]

    def _is_latest(self, settings: tuple[str, float], pixels: Pixels) -> bool:
        if not self._latest:
            return False
        earlier, source, _ = self._latest
        alike = earlier == settings and source.dtype == pixels.dtype
        return alike and np.array_equal(source, pixels)


def _same(first: nn.Module, second: nn.Module) -> bool:
    a, b = first.state_dict(), second.state_dict()
    alike = type(first) is type(second) and a.keys() == b.keys()
    return alike and all(torch.equal(a[key], b[key]) for key in a)
