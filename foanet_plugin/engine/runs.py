"""``train``: what the command adds to ``Runner.from_cfg(cfg).train()``."""

import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from mmengine import dist

from foanet_plugin import files
from foanet_plugin.config import schema
from foanet_plugin.engine.assembly import assembled, config_text
from foanet_plugin.engine.processes import process_group
from foanet_plugin.engine.state import bare_model
from foanet_plugin.engine.work_dir import WorkDir
from foanet_plugin.errors import ConfigError


def train(settings: dict[str, Any]) -> None:
    """Run the training that a loaded config describes, alone or as one of several processes."""
    schema.check(settings, schema.FOR_TRAINING)
    if not settings["default_hooks"]["resume"]:
        raise ConfigError("default_hooks.resume makes checkpoints safe to load. Leave it in.")
    folder, resume = WorkDir(Path(settings["work_dir"]).expanduser()), settings["resume"]
    dist_cfg = settings["env_cfg"].get("dist_cfg", {})
    with process_group(settings["launcher"], dist_cfg) as device, ExitStack() as stack:
        start = None
        if dist.is_main_process():
            stack.enter_context(folder.claimed(bool(resume)))
            if resume:
                start = folder.newest() if resume is True else folder.chosen(Path(resume))
        start = dist.all_gather_object(start)[0]
        with assembled(_for_runner(settings, device, start), device, "train") as runner:
            if runner.rank == 0:
                files.write(Path(runner.log_dir, "config.py"), config_text(settings))
            if options := settings["compile"]:
                bare_model(runner).compile_training(**options if isinstance(options, dict) else {})
            with warnings.catch_warnings():  # It counts the strides of axes of length one.
                warnings.filterwarnings("ignore", "Grad strides do not match bucket view")
                runner.train()


def _for_runner(
    settings: Mapping[str, Any], device: torch.device, start: Path | None
) -> dict[str, Any]:
    """The Runner loads only a checkpoint that has been checked. The model loads other weights."""
    cfg = dict(settings)
    cfg.update(test_dataloader=None, test_cfg=None, test_evaluator=None, compile=None)
    if not (cfg["val_dataloader"] and cfg["val_evaluator"]):
        cfg.update(val_dataloader=None, val_cfg=None, val_evaluator=None)
    model = cfg["model"] = dict(cfg["model"])
    configured = model.pop("weights", None)
    if not start and (weights := cfg["load_from"] or configured):
        model.update(weights=weights)
    cfg.update(resume=bool(start), load_from=start and str(start.absolute()))
    cfg.update(param_scheduler=cfg["param_scheduler"] or [])
    cfg.update(launcher="pytorch" if dist.is_distributed() else "none")
    wrapper = cfg["model_wrapper_cfg"] or dict(device_ids=None, find_unused_parameters=True)
    if cfg["find_unused_parameters"] is not None:
        wrapper = dict(wrapper, find_unused_parameters=cfg["find_unused_parameters"])
    cfg.update(model_wrapper_cfg=wrapper)
    if device.type == "cpu":  # PyTorch synchronises BatchNorm only on GPUs.
        cfg.update(sync_bn=None)
    return cfg
