"""``foanet train`` and ``foanet test``."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foanet_plugin import files
from foanet_plugin.cli import arguments as shared
from foanet_plugin.cli import console
from foanet_plugin.errors import ConfigError

if TYPE_CHECKING:
    from foanet_plugin.datasets import Pair
    from foanet_plugin.engine.testing import Tested
    from foanet_plugin.metrics import Choices


def add_commands(commands: Any) -> None:
    """Add this module's commands."""
    parser = shared.add_command(commands, "train", train)
    shared.add_config(parser)
    parser.add_argument("--work-dir", metavar="D", help="default: work_dirs/<config name>")
    parser.add_argument(
        "--resume", nargs="?", const="auto", metavar="CHECKPOINT",
        help="continue from this checkpoint, or from the work folder's newest if there is one",
    )  # fmt: skip
    parser.add_argument("--weights", help=f"fine-tune {shared.WEIGHTS_HELP}")
    parser.add_argument("--amp", action="store_true", help="compute in bfloat16")
    parser.add_argument("--compile", action="store_true", help="torch.compile, with CUDA graphs")
    parser.add_argument(
        "--auto-scale-lr", action="store_true", help="scale the rate with the total batch size"
    )
    _add_launcher(parser)

    parser = shared.add_command(commands, "test", test)
    shared.add_config(parser, optional=False)
    parser.add_argument("weights", help=shared.WEIGHTS_HELP)
    parser.add_argument("--work-dir", metavar="D", help="for the log, and metrics.json by default")
    parser.add_argument("--save-dir", type=Path, metavar="D", help="save the results as PNG")
    shared.add_scoring(parser)
    _add_launcher(parser)


def _add_launcher(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--launcher", choices=["none", "pytorch", "slurm", "mpi"],
        help="what started the processes; torchrun is noticed without it",
    )  # fmt: skip
    parser.add_argument("--local-rank", "--local_rank", type=int, default=0, metavar="N",
                        help="given by torch.distributed.launch")  # fmt: skip


def _settings(
    arguments: argparse.Namespace, stage: str, network: dict[str, Any] | None = None
) -> dict[str, Any]:
    from foanet_plugin.inference.device import keep_freed_memory

    keep_freed_memory()
    if "RANK" in os.environ:
        os.environ.setdefault("LOCAL_RANK", str(arguments.local_rank))
    settings = shared.settings_of(arguments, stage, network)
    given = dict(work_dir=arguments.work_dir, launcher=arguments.launcher)
    return settings | {key: value for key, value in given.items() if value}


def train(arguments: argparse.Namespace) -> None:
    """Train a config, on two folders of your own, or on hazy photographs alone."""
    from foanet_plugin.config import shipped_configs
    from foanet_plugin.engine import runs
    from foanet_plugin.weights import describe, read_weights

    resume, network = arguments.resume, None
    if resume and not arguments.config and (resume.endswith(".py") or resume in shipped_configs()):
        arguments.config, resume = resume, "auto"  # As in: foanet train --resume foanet_its
    if arguments.weights and not arguments.config:
        weights = read_weights(arguments.weights)
        network = weights.description()
        if arguments.degraded and not arguments.clean and describe(weights).task != "dehaze":
            raise ConfigError(
                f"Only dehazing can be learnt with no clean images, and {arguments.weights} does "
                "not state that task. Add --clean, or use --weights general."
            )
    settings = _settings(arguments, "train", network)
    given = dict(resume=resume, load_from=arguments.weights, compile=arguments.compile)
    settings |= {key: value for key, value in given.items() if value}
    if settings["resume"] == "auto":
        settings["resume"] = True
    if arguments.amp and (wrapper := settings["optim_wrapper"]):
        if wrapper.get("type") in ("OptimWrapper", "AmpOptimWrapper"):
            wrapper.update(type="AmpOptimWrapper")
        else:
            wrapper.update(amp=True)
    if arguments.auto_scale_lr:
        settings["auto_scale_lr"] = dict(settings["auto_scale_lr"] or {}, enable=True)
    runs.train(settings)


def test(arguments: argparse.Namespace) -> None:
    """Score weights on a config's test set, or on each of several."""
    from foanet_plugin.engine.testing import run_test
    from foanet_plugin.evaluation.outputs import check_spares
    from foanet_plugin.evaluation.results import check_results_path

    settings = _settings(arguments, "test")
    _apply_protocol(settings, shared.choices_of(arguments))
    out = check_results_path(
        arguments.out or Path(settings["work_dir"], "metrics.json").expanduser()
    )

    def check(pairs: list[Pair]) -> None:
        images = (image.path for pair in pairs for image in pair.images.values())
        inputs = [Path(arguments.config), Path(arguments.weights), *images]
        check_spares(inputs, [out, out.with_suffix(".csv"), arguments.report])

    forced = any(option.startswith("model.") for option in arguments.cfg_options)
    if tested := run_test(settings, arguments.weights, arguments.save_dir, forced, check):
        _present(tested, out, arguments.report, keep_earlier=not arguments.out)


def _apply_protocol(settings: dict[str, Any], choices: Choices) -> None:
    """Let the command line change the config's metrics."""
    from foanet_plugin.engine.testing import metric_lists

    lists = metric_lists(settings["test_evaluator"])
    if (changed := [choices.applied_to(metrics) for metrics in lists]) != lists:
        settings["test_evaluator"] = changed


def _present(tested: list[Tested], out: Path, report: Path | None, keep_earlier: bool) -> None:
    """With several sets, ``out`` holds them all, and each also gets files with its name."""
    from foanet_plugin.evaluation.results import set_aside, to_json

    several = len(tested) > 1
    content = tested[0].results.as_dict()
    if several:
        sets = {each.name: each.results.as_dict() for each in tested}
        content = dict(weights=content["weights"], sets=sets)
    if keep_earlier and (kept := set_aside(out, content)):
        print(f"The earlier scores are now in {kept}")
    for name, results, pairs, restorer in tested:
        ending = f"_{name.replace('/', '_')}" * several
        page = report and report.with_stem(report.stem + ending)
        can_show = pairs and {"psnr", "ssim"} <= set(results.means)
        print(f"{name}:\n" * several, end="")
        console.present(
            results, pairs, out.with_stem(out.stem + ending), page if can_show else None, restorer
        )
        if page and not can_show:
            raise ConfigError("A report needs a ScoringSet, and PSNR and SSIM among its metrics.")
    if several:
        files.write(out, to_json(content))
        print(f"Wrote {out}")
