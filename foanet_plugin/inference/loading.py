"""Networks in PyTorch, ready to run."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import nn

from foanet_plugin.inference.borrowing import evaluating
from foanet_plugin.inference.device import pick_device
from foanet_plugin.inference.frames import Frame, Strategy, Traced
from foanet_plugin.inference.steadying import Steadier
from foanet_plugin.inference.strategies import strategy_for
from foanet_plugin.networks.cascade import Cascade
from foanet_plugin.networks.openmp import brief_spinning, guard_forks
from foanet_plugin.weights import read_weights


class Loaded(Strategy):
    """One network made of all the ``sources``, on its device and within its memory budget."""

    def __init__(self, sources: Sequence[Any], device: Any, memory: float | None) -> None:
        guard_forks()
        parts = [x if isinstance(x, nn.Module) else read_weights(x).build().eval() for x in sources]
        given = (p for x in sources if isinstance(x, nn.Module) for p in x.parameters())
        device = device or next((p.device for p in given), None)
        device = "cpu" if any(getattr(part, "cpu_only", False) for part in parts) else device
        network = parts[0] if len(parts) == 1 else Cascade({str(n): x for n, x in enumerate(parts)})
        self._parts, self.device = parts, pick_device(device)
        self.network = network.to(self.device)
        self.strategy = strategy_for(network, self.device, memory)
        self.is_light = self.strategy.is_light

    def restore(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        with self._evaluating(spinning=self.is_light):
            return self.strategy.restore(frame, strength, steadier)

    def trace(self, frame: Frame) -> Traced:
        with self._evaluating(spinning=False):
            return self.strategy.trace(frame)

    @contextmanager
    def _evaluating(self, spinning: bool) -> Iterator[None]:
        """Each network on its own, since other restorers may share it."""
        with ExitStack() as stack:
            for part in self._parts:
                stack.enter_context(evaluating(part))
            if not spinning:
                stack.enter_context(brief_spinning())
            yield
