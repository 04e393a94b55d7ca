"""Keeps the MessageHub up to date, in constant time and memory."""

from typing import Any

import numpy as np
from mmengine.hooks import RuntimeInfoHook
from mmengine.logging import HistoryBuffer
from mmengine.runner import Runner
from torch import Tensor

from foanet_plugin.registry import HOOKS

HISTORY = 10_000  # MMEngine keeps a million values of each scalar, and copies them at every step.


class LazyHistory(HistoryBuffer):
    """Leaves values on their device until someone reads them."""

    _log_history: Any
    _count_history: Any

    def __init__(self) -> None:
        self.pending: list[Any] = []
        super().__init__(max_length=HISTORY)

    def __getattribute__(self, name: str) -> Any:
        if name in ("_log_history", "_count_history") and self.pending:
            self.flush()
        return super().__getattribute__(name)

    def flush(self) -> None:
        """Fetch the pending values."""
        values, self.pending = [float(value) for value in self.pending], []
        self._log_history = np.append(self._log_history, values)[-HISTORY:]
        self._count_history = np.append(self._count_history, np.ones(len(values)))[-HISTORY:]


@HOOKS.register_module()
class RunInfoHook(RuntimeInfoHook):
    """MMEngine's ``RuntimeInfoHook``, which waits for no device and keeps recent values only."""

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        hub = runner.message_hub
        for name, value in (outputs or {}).items():
            if not isinstance(history := hub.log_scalars.get(f"train/{name}"), LazyHistory):
                history = hub.log_scalars[f"train/{name}"] = LazyHistory()
            history.pending.append(value.detach() if isinstance(value, Tensor) else value)
            if len(history.pending) >= HISTORY // 10:
                history.flush()
        for history in hub.log_scalars.values():
            history.max_length = HISTORY
