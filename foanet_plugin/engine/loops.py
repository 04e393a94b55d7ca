"""The training loop, which resumes exactly and at once, and the validation loop."""

import logging
import time
from collections.abc import Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import torch
from mmengine.runner import BaseLoop
from torch.utils.data import DataLoader

from foanet_plugin.engine import processes
from foanet_plugin.errors import MediaError
from foanet_plugin.evaluation import Results, score_restorer
from foanet_plugin.inference import Restorer
from foanet_plugin.metrics import Protocol

if TYPE_CHECKING:
    from foanet_plugin.engine.trainer import Trainer

log = logging.getLogger(__name__)


class TrainLoop(BaseLoop):
    """Counts iterations. Step by step, the processes share out the next samples of one stream."""

    epoch, max_epochs = 0, 1

    def __init__(
        self,
        runner: "Trainer",
        batch_size: int,
        num_workers: int,
        max_iters: int,
        val_interval: int,
    ) -> None:
        self.batch_size, self.max_iters, self.val_interval = batch_size, max_iters, val_interval
        self.effective_batch = batch_size * processes.world_size()
        self.iter = self.position = 0
        self.seconds = 0.0
        self.stop_training = False  # For MMEngine's EarlyStoppingHook.
        self.stop = processes.StopRequest(runner.device)
        loader: DataLoader[Any] = DataLoader(
            runner.data,  # type: ignore[arg-type]
            batch_sampler=self,  # type: ignore[arg-type]
            num_workers=num_workers,
            worker_init_fn=processes.start_worker,
            pin_memory=runner.device.type == "cuda",
            generator=torch.Generator(),
        )
        super().__init__(runner, loader)

    def __len__(self) -> int:
        return self.max_iters

    def __iter__(self) -> Iterator[range]:
        """This process's positions in the stream, for each step that is left."""
        first = self.position + processes.rank() * self.batch_size
        last = first + (self.max_iters - self.iter) * self.effective_batch
        return (range(at, at + self.batch_size) for at in range(first, last, self.effective_batch))

    def run(self) -> Any:
        """Train until ``max_iters``, or until a signal, which saves and raises."""
        runner = self.runner
        runner.call_hook("before_train")
        runner.call_hook("before_train_epoch")
        with self.stop:
            batches: Any = iter(self.dataloader)
            try:
                # The first pass repeats a validation that a stop may have cut short.
                while not self._between_steps():
                    self._step(batches)
            finally:
                if self.dataloader.num_workers:  # They ignore the SIGTERM sent to them at exit.
                    batches._shutdown_workers()
        runner.call_hook("after_train_epoch")
        runner.call_hook("after_train")
        return runner.model

    def _step(self, batches: Iterator[Any]) -> None:
        runner, started = self.runner, time.monotonic()
        batch = next(batches)
        seed = hash((runner.seed, self.iter, processes.rank())) % 2**63
        torch.default_generator.manual_seed(seed)
        if runner.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        if not runner.model.training:
            runner.model.train()
        runner.call_hook("before_train_iter", batch_idx=self.iter, data_batch=batch)
        outputs = runner.model.train_step(batch, runner.optimizer)
        before = self.seconds
        self.seconds = before + time.monotonic() - started  # For the hooks to read.
        runner.call_hook("after_train_iter", batch_idx=self.iter, data_batch=batch, outputs=outputs)
        self.seconds = before + time.monotonic() - started
        self.iter += 1
        self.position += self.effective_batch

    def _between_steps(self) -> bool:
        """Save, validate and heed signals; return whether training is over."""
        runner, finished = self.runner, self.iter >= self.max_iters
        runner.call_hook("after_step", is_last=finished)
        if (
            self.iter
            and runner.validation.pairs
            and (finished or self.iter % self.val_interval == 0)
        ):
            runner.val_loop.run()
        if (number := self.stop.agreed()) or self.stop_training:
            runner.call_hook("after_step", is_last=True)
        if number:
            message = f"Stopped at step {self.iter}, and saved. Continue with --resume."
            raise processes.StoppedError(message, number)
        return finished or self.stop_training


class ValidationLoop(BaseLoop):
    """Scores the held-out scenes by the same path as ``foanet restore`` and ``foanet test``."""

    def __init__(self, runner: "Trainer") -> None:
        super().__init__(runner, runner.validation)

    def run(self) -> dict[str, float]:
        """The mean scores; none if the run was told to stop or the network's output is broken."""
        runner = self.runner
        runner.call_hook("before_val")
        runner.call_hook("before_val_epoch")
        runner.model.eval()
        protocol, pairs = Protocol(**runner.settings["test_evaluator"]), runner.validation.pairs
        share = pairs[processes.rank() :: processes.world_size()]
        scored = score_restorer(
            Restorer(runner.model.network), share, runner.validation.read, protocol
        )
        try:
            rows = list(takewhile(lambda _: not runner.loop.stop.number, scored))
        except MediaError as error:
            log.warning("Validation failed: %s", error)
            rows = []
        rows = [row for part in processes.gather(rows) for row in part]
        metrics = Results(rows, protocol).means if len(rows) == len(pairs) else {}
        runner.call_hook("after_val_epoch", metrics=metrics)
        runner.call_hook("after_val")
        return metrics
