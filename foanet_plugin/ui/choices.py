"""The models that the page offers."""

import filecmp
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from foanet_plugin.errors import FoanetError, suggestion
from foanet_plugin.inference import Restorer
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.shipping import locate, shipped
from foanet_plugin.weights import read_weights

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
            self.summaries[name] = read_weights(name).card.get("summary", "")
            self._restorers[name] = Restorer(name, given.given_device, memory=given.memory)
        same = (name for name, path in shipped().items() if _holds(given, path))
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


def _holds(restorer: Restorer, path: Path) -> bool:
    """Whether its weights are that one file, or a copy."""
    source, *others = restorer.sources
    return not others and isinstance(source, str | PathLike) and filecmp.cmp(locate(source), path)
