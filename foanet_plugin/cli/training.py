"""``foanet train`` and ``foanet test``."""

import argparse
from pathlib import Path
from typing import Any

from foanet_plugin.cli import arguments as shared
from foanet_plugin.cli import console


def add_commands(commands: Any) -> None:
    """Add this module's commands."""
    parser = shared.add_command(commands, "train", train)
    shared.add_config(parser)
    parser.add_argument("--work-dir", metavar="D", help="default: work_dirs/<config name>")
    parser.add_argument("--resume", action="store_true", help="continue, if there is a checkpoint")
    parser.add_argument("--weights", help=f"fine-tune {shared.WEIGHTS_HELP}")
    parser.add_argument("--amp", action="store_true", help="compute in bfloat16")
    parser.add_argument("--compile", action="store_true", help="torch.compile, with CUDA graphs")

    parser = shared.add_command(commands, "test", test)
    shared.add_config(parser, optional=False)
    parser.add_argument("weights", help=shared.WEIGHTS_HELP)
    parser.add_argument("--work-dir", metavar="D", help="where metrics.json goes without --out")
    parser.add_argument("--save-dir", type=Path, metavar="D", help="save the results as PNG")
    shared.add_scoring(parser)


def train(arguments: argparse.Namespace) -> None:
    """Train a config, or on two folders of your own."""
    from foanet_plugin.engine import trainer
    from foanet_plugin.inference.device import keep_freed_memory
    from foanet_plugin.weights import read_weights

    keep_freed_memory()
    network = None
    if arguments.weights and not arguments.config:
        network = read_weights(arguments.weights).description()
    settings = shared.settings_of(arguments, "train_dataset", network)
    given = dict(
        work_dir=arguments.work_dir,
        resume=arguments.resume,
        load_from=arguments.weights,
        compile=arguments.compile,
    )
    settings |= {key: value for key, value in given.items() if value}
    if arguments.amp:
        settings["optim_wrapper"] = dict(settings["optim_wrapper"] or {}, amp=True)
    trainer.train(settings)


def test(arguments: argparse.Namespace) -> None:
    """Score weights on a config's test set."""
    from foanet_plugin.engine.testing import run_test
    from foanet_plugin.evaluation.results import check_results_path
    from foanet_plugin.inference.device import keep_freed_memory

    keep_freed_memory()
    settings = shared.settings_of(arguments, "test_dataset")
    settings["test_evaluator"] |= shared.protocol_of(arguments)
    work_dir = Path(arguments.work_dir or settings["work_dir"])
    out = check_results_path(arguments.out or work_dir / "metrics.json")
    forced = any(option.startswith("model") for option in arguments.cfg_options)
    results, pairs, restorer = run_test(settings, arguments.weights, arguments.save_dir, forced)
    if console.is_first_process():
        console.present(results, pairs, out, arguments.report, restorer)
