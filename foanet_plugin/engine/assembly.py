"""Builds MMEngine's own Runner for a command, with the command's log and one-line errors."""

import logging
import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from pprint import pformat
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dist import get_rank
from mmengine.runner import Runner

from foanet_plugin.engine.feeding import with_folders
from foanet_plugin.errors import ConfigError

log = logging.getLogger(__name__)

_MISTAKES = TypeError, ValueError, AssertionError, KeyError


def config_text(settings: Mapping[str, Any]) -> str:
    """Settings as a config file."""
    return "".join(f"{k} = {pformat(v, sort_dicts=False)}\n" for k, v in settings.items())


class _OrderedConfig(Config):
    """MMEngine sorts the keys that it prints, but the order of operations and transforms counts."""

    @property
    def pretty_text(self) -> str:
        return config_text(self.to_dict())


class _Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if get_rank() == 0 or record.levelno >= logging.ERROR:
            log.handle(record)


@contextmanager
def assembled(settings: Mapping[str, Any], device: torch.device, stage: str) -> Iterator[Runner]:
    """A Runner for checked settings, whose log also goes to ``<stage>.log``.

    What its parts refuse before the run begins is raised as a ``ConfigError``.
    """
    cfg = {key: value for key, value in settings.items() if value is not None}
    for key in cfg.keys() & {"train_dataloader", "val_dataloader", "test_dataloader"}:
        if isinstance(cfg[key], list | tuple):
            cfg[key] = [with_folders(loader, settings) for loader in cfg[key]]
        else:
            cfg[key] = with_folders(cfg[key], settings)
    cfg["default_hooks"] = {  # MMEngine takes None only for one of its own six.
        name: hook
        for name, hook in cfg["default_hooks"].items()
        if hook or name not in ("preflight", "visualization", "resume")
    }
    # MMEngine shares loggers between runs of one name, and opens with pages of text.
    cfg.setdefault("experiment_name", f"{stage}_{uuid.uuid4().hex[:8]}")
    runner = None
    try:
        with _in_utf8(Path(cfg["work_dir"]).expanduser().absolute()) as folder:
            cfg.update(work_dir=str(folder), log_level="WARNING")
            runner = Runner.from_cfg(_OrderedConfig(cfg))
            runner.model.to(device)
            if runner.rank == 0:  # The log's folder has the config too.
                (folder / f"{runner.timestamp}.py").unlink(missing_ok=True)
            with _logging(runner, stage, settings["log_level"]), closing(runner.visualizer):
                yield runner
    except _MISTAKES as error:
        if runner and runner.message_hub.get_info("seed") is not None:  # The run had begun.
            raise
        raise ConfigError(f"A setting is wrong: {error}") from error


@contextmanager
def _in_utf8(folder: Path) -> Iterator[Path]:
    """The folder, or a link to it if its path is not UTF-8, as OpenCV and TensorBoard need."""
    if os.fsencode(folder).decode(errors="ignore") == str(folder):
        yield folder
        return
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as links:
        Path(links, "run").symlink_to(folder)
        yield Path(links, "run")


@contextmanager
def _logging(runner: Runner, stage: str, level: str) -> Iterator[None]:
    """Send ``runner.logger`` the way of the package's own log, and both to a file."""
    package = logging.getLogger("foanet_plugin")
    with ExitStack() as stack:
        stack.callback(setattr, runner.logger, "handlers", [])
        runner.logger.handlers[0] = _Forwarder()  # In the place of its printing.
        for handler in runner.logger.handlers:
            stack.callback(handler.close)
            handler.setLevel(level)
            if isinstance(handler, logging.FileHandler):
                handler.stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        if runner.rank == 0:
            path = Path(runner.log_dir, f"{stage}.log")
            file = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
            file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
            package.addHandler(stack.enter_context(closing(file)))
            stack.callback(package.removeHandler, file)
        yield
