"""The training loop, which resumes exactly and at once, and saves when it is told to stop."""

import random
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import Any

import numpy as np
import torch
from mmengine.runner import BaseLoop, Runner

from foanet_plugin.config.schema import as_list
from foanet_plugin.engine import feeding, state
from foanet_plugin.engine.changes import samples_drawn
from foanet_plugin.engine.order import StreamSampler
from foanet_plugin.engine.processes import StoppedError, StopRequest
from foanet_plugin.registry import LOOPS


@LOOPS.register_module()
class ExactTrainLoop(BaseLoop):
    """Counts iterations, like MMEngine's ``IterBasedTrainLoop``.

    Every step seeds itself, and a resumed run reads no earlier sample. On SIGTERM or Ctrl-C it
    finishes the optimiser's step, saves, and raises ``StoppedError``.

    Args:
        runner: The Runner.
        dataloader: The training dataloader or its config.
        max_iters: Steps to train for.
        val_interval: Steps between validations. There is always one at the end.
        val_begin: The first step that may be validated.
        dynamic_intervals: ``(step, val_interval)`` pairs, which change the interval from then on.
    """

    max_epochs = 1

    def __init__(
        self,
        runner: Runner,
        dataloader: Any,
        max_iters: int,
        val_interval: int | None = None,
        val_begin: int = 1,
        dynamic_intervals: Sequence[tuple[int, int]] | None = None,
    ) -> None:
        if isinstance(dataloader, dict):
            dataloader = dict(pin_memory=torch.cuda.is_available()) | dataloader
        super().__init__(runner, feeding.build_loader(runner, dataloader))
        self.max_iters, self.val_begin = max_iters, val_begin
        self._intervals = [(0, val_interval or max_iters), *(dynamic_intervals or ())]
        self._iter = self._epoch = 0  # The Runner sets these when it resumes.
        self.stop_training = False  # For EarlyStoppingHook.
        self.stop = StopRequest()
        for scheduler in as_list(runner.param_schedulers):  # They are built after the loop.
            if isinstance(scheduler, dict):
                self._count_steps(scheduler)

    @property
    def iter(self) -> int:
        """Steps taken."""
        return self._iter

    @property
    def epoch(self) -> int:
        """Always 0: to hooks the whole run is one epoch."""
        return self._epoch

    @property
    def val_interval(self) -> int:
        """The present number of steps between validations."""
        return [interval for step, interval in self._intervals if step <= self._iter + 1][-1]

    def run(self) -> Any:
        runner = self.runner
        try:
            runner.call_hook("before_train")
            runner.call_hook("before_train_epoch")
            self._take_steps()
            runner.call_hook("after_train_epoch")
            runner.call_hook("after_train")
        finally:
            runner.call_hook("release_work_dir")  # A notebook would go on holding it.
        return runner.model

    def run_iter(self, data_batch: Any) -> None:
        """Train on one batch."""
        runner, where = self.runner, dict(batch_idx=self._iter, data_batch=data_batch)
        if not state.bare_model(runner).training:
            runner.model.train()
        runner.call_hook("before_train_iter", **where)
        outputs = runner.model.train_step(data_batch, optim_wrapper=runner.optim_wrapper)
        runner.call_hook("after_train_iter", **where, outputs=outputs)
        self._iter += 1

    def _take_steps(self) -> None:
        indices = islice(self._indices(), max(0, self.max_iters - self._iter))
        with self.stop, feeding.reading(self.dataloader, indices) as batches:
            self._validate_if_due()  # One that the last start did not finish.
            while self._iter < self.max_iters and not self.stop_training:
                self._seed()
                self.run_iter(next(batches))
                self._validate_if_due()
                if self.runner.optim_wrapper.should_update():
                    self._heed_signals()

    def _count_steps(self, scheduler: dict[str, Any]) -> None:
        """Left alone, a scheduler would count epochs, of which this loop has only one."""
        if scheduler.get("convert_to_iter_based"):
            scheduler.setdefault("end", (self.max_iters + 0.5) / len(self.dataloader))
        elif "Plateau" in str(scheduler["type"]):  # Validations move it.
            scheduler.setdefault("end", self.max_iters)
        else:
            scheduler.setdefault("by_epoch", False)
            if scheduler.get("begin", 0) >= self.max_iters:  # A short trial never gets there.
                scheduler.setdefault("end", scheduler["begin"] + 1)

    def _indices(self) -> Iterator[list[int]]:
        """This process's indices, for each step from the present one on."""
        loader = self.dataloader
        sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
        if isinstance(sampler, StreamSampler) and loader.batch_size:
            sampler.seed = feeding.shared_seed(self.runner)  # A resume may have restored it.
            draws = sampler.stream(samples_drawn(self.runner, self._iter))
            return (list(islice(draws, loader.batch_size)) for _ in count())

        def epochs() -> Iterator[list[int]]:
            for epoch in count():
                if hasattr(sampler, "set_epoch"):
                    sampler.set_epoch(epoch)
                yield from loader.batch_sampler

        return islice(epochs(), self._iter, None)

    def _seed(self) -> None:
        seed = hash((self.runner.seed, self._iter, self.runner.rank)) % 2**63
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed(seed)

    def _validate_if_due(self) -> None:
        runner, step, hub = self.runner, self._iter, self.runner.message_hub
        due = step % self.val_interval == 0 or step == self.max_iters
        if due and step >= max(1, self.val_begin) and runner.val_loop is not None:
            if hub.get_info("validated_at") != step:
                hub.update_info("validated_at", step)
                if not runner.val_loop.run():
                    hub.update_info("validated_at", None)
            self._heed_signals()

    def _heed_signals(self) -> None:
        if number := self.stop.agreed():
            saved = "and saved" if state.save(self.runner, self._iter, 0) else "with broken weights"
            message = f"Stopped at step {self._iter}, {saved}. Continue with --resume."
            raise StoppedError(message, number)
