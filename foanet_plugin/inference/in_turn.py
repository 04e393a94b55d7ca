"""Runs several networks one after another."""

from collections import deque
from collections.abc import Iterator, Sequence
from copy import deepcopy
from weakref import WeakKeyDictionary

import numpy as np

from foanet_plugin.inference.frames import (
    Frame,
    Strategy,
    Traced,
    finished,
    in_floats,
    within_memory,
)
from foanet_plugin.inference.steadying import Steadier


class InTurn(Strategy):
    """Each by its own strategy, with nothing rounded between them."""

    def __init__(self, parts: Sequence[Strategy]) -> None:
        self.parts = parts
        # The caller's steadier stays unused, and is the pattern for one for each network.
        self._steadiers: WeakKeyDictionary[Steadier, list[Steadier]] = WeakKeyDictionary()

    def restore(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        with within_memory(frame):
            return finished(deque(self._results(frame, steadier), 1).pop(), frame, strength)

    def trace(self, frame: Frame) -> Traced:
        """One stage for each network."""
        frames = [finished(result, frame, 1.0) for result in self._results(frame, None)]
        return Traced(frames, np.empty((len(frames), 0), np.float32))

    def _results(self, frame: Frame, steadier: Steadier | None) -> Iterator[Frame]:
        if steadier and steadier not in self._steadiers:
            self._steadiers[steadier] = [deepcopy(steadier) for _ in self.parts]
        frame = in_floats(frame)
        for number, part in enumerate(self.parts):
            frame = part.restore(frame, 1.0, steadier and self._steadiers[steadier][number])
            yield frame
