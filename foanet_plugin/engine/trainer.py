"""The Runner, and ``train``."""

import logging
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.optim import build_optim_wrapper
from mmengine.runner import Runner

from foanet_plugin.datasets.pairs import digest
from foanet_plugin.datasets.samples import TrainingSet
from foanet_plugin.engine import processes, sections, state
from foanet_plugin.engine.loops import TrainLoop, ValidationLoop
from foanet_plugin.engine.optim_wrapper import SafeOptimWrapper
from foanet_plugin.engine.record import write_record
from foanet_plugin.engine.work_dir import WorkDir
from foanet_plugin.errors import ConfigError
from foanet_plugin.registry import MODELS, OPTIMIZERS, lookup
from foanet_plugin.weights import read_weights

log = logging.getLogger(__name__)


def train(settings: dict[str, Any]) -> None:
    """Run the training that a loaded config describes, alone or as one of several processes."""
    sections.check_sections(settings, sections.FOR_TRAINING)
    MODELS.build(settings["model"])  # A mistake shows before the data is packed.
    folder = WorkDir(Path(settings["work_dir"]).expanduser())
    with ExitStack() as stack:
        checkpoint = None
        if processes.rank() == 0:
            stack.enter_context(folder.claimed(settings["resume"]))
            checkpoint = folder.newest() if settings["resume"] else None
        data = sections.training_set(settings)  # Before joining, as a long pack would time out.
        device = stack.enter_context(processes.process_group())
        trainer = Trainer(settings, data, folder, device, processes.gather(checkpoint)[0])
        stack.enter_context(_log_to(Path(trainer.log_dir) / "train.log"))
        stack.callback(trainer.visualizer.close)
        trainer.train()


@contextmanager
def _log_to(path: Path) -> Iterator[None]:
    package = logging.getLogger("foanet_plugin")
    handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    if processes.rank() == 0:
        package.addHandler(handler)
    try:
        yield
    finally:
        package.removeHandler(handler)
        handler.close()


class Trainer(Runner):
    """MMEngine's Runner with loops, checkpoints and an optimiser step that lose nothing."""

    model: Any

    def __init__(
        self,
        settings: dict[str, Any],
        data: TrainingSet,
        folder: WorkDir,
        device: torch.device,
        checkpoint: dict[str, Any] | None,
    ) -> None:
        self.settings, self.data, self.folder, self.device = settings, data, folder, device
        self.origin = "random initialisation"
        self._checkpoint = checkpoint
        self.validation = data.validation((settings["val_cfg"] or {}).get("max_pairs"))
        names = (pair.name for pair in self.validation.pairs)
        self.validation_fingerprint = digest(
            data.fingerprint, str(settings["test_evaluator"]), *names
        )
        randomness = dict(seed=None) | settings["randomness"]
        if randomness["seed"] is None and checkpoint:
            randomness["seed"] = checkpoint["run"]["settings"]["seed"]
        super().__init__(
            model=settings["model"],
            work_dir=str(folder.path),
            train_dataloader={},
            train_cfg={},
            val_dataloader={},
            val_cfg={},
            val_evaluator={},
            optim_wrapper=settings["optim_wrapper"],
            param_scheduler=sections.schedulers(settings) or None,
            resume=checkpoint is not None,
            launcher="pytorch" if processes.world_size() > 1 else "none",
            env_cfg=settings["env_cfg"],
            log_level="WARNING",
            visualizer=settings["visualizer"] and dict(settings["visualizer"]),
            randomness=randomness,
            experiment_name=uuid.uuid4().hex,  # MMEngine shares loggers between runs of one name.
        )
        data.seed = self.seed

    @property
    def loop(self) -> TrainLoop:
        """The training loop."""
        return self.train_loop

    @property
    def optimizer(self) -> SafeOptimWrapper:
        """The optimiser's wrapper."""
        assert isinstance(self.optim_wrapper, SafeOptimWrapper)
        return self.optim_wrapper

    @property
    def schedulers(self) -> list[Any]:
        """The built parameter schedulers."""
        return list(self.param_schedulers or [])

    def card(self) -> dict[str, Any]:
        """Facts about the training so far, to travel with the weights."""
        return dict(
            steps=self.iter,
            samples=self.loop.position,
            minutes=round(self.loop.seconds / 60, 1),
            data_fingerprint=self.data.fingerprint,
        )

    def build_model(self, model: Any) -> Any:
        return MODELS.build(model)

    def wrap_model(self, model_wrapper_cfg: Any, model: Any) -> Any:
        """No wrapper: ``SafeOptimWrapper`` averages the gradients."""
        return model.to(self.device)

    def register_hooks(self, default_hooks: Any = None, custom_hooks: Any = None) -> None:
        for hook in sections.hooks(self.settings):
            self.register_hook(hook)

    def build_train_loop(self, loop: Any) -> Any:
        if isinstance(loop, TrainLoop):
            return loop
        schedule = dict(val_interval=self.settings["train_cfg"]["max_iters"])
        schedule |= self.settings["train_cfg"]
        return TrainLoop(self, **sections.loader_settings(self.settings), **schedule)

    def build_val_loop(self, loop: Any) -> Any:
        return loop if isinstance(loop, ValidationLoop) else ValidationLoop(self)

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        optimizer = dict(optim_wrapper["optimizer"])
        optimizer["type"] = lookup(optimizer["type"], OPTIMIZERS)
        with _blaming("optim_wrapper"):
            cfg = dict(optim_wrapper, type=SafeOptimWrapper, optimizer=optimizer)
            return build_optim_wrapper(self.model, cfg)

    def build_param_scheduler(self, scheduler: Any) -> Any:
        with _blaming("param_scheduler"):
            return super().build_param_scheduler(scheduler)

    def load_or_resume(self) -> None:
        """A checkpoint to resume comes before ``load_from``, which gives only starting weights."""
        if self._checkpoint:
            state.restore(self, self._checkpoint)
            self._checkpoint = None
        elif source := self.settings["load_from"]:
            weights = read_weights(source)
            weights.load_into(self.model.network)
            tensors = (value.float().numpy() for value in weights.state.values())
            self.origin = f"{source} ({digest(*tensors)})"
        if self.settings["compile"]:
            self.model.compile_training()
        self.cfg = Config(state.plain(self.settings) | dict(compile=None))  # For users' hooks.
        if processes.rank() == 0:
            write_record(self)
        log.info(
            "Training on %d pairs and validating on %d, on %s in %d process(es). "
            "Weights: %s. Logs: %s",
            *(len(self.data), len(self.validation.pairs), self.device, self.world_size),
            *(self.origin, self.log_dir),
        )

    def dump_config(self) -> None:
        """The run's record holds the config."""

    def _log_env(self, env_cfg: Any) -> None:
        """The run's record holds the environment."""


@contextmanager
def _blaming(section: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, AssertionError) as error:
        raise ConfigError(f"The settings in {section} are wrong: {error}") from error
