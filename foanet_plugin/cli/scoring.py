"""``foanet score``."""

import argparse
from pathlib import Path
from typing import Any

from foanet_plugin.cli import arguments as shared
from foanet_plugin.cli import console
from foanet_plugin.errors import ConfigError


def add_commands(commands: Any) -> None:
    """Add this module's command."""
    parser = shared.add_command(commands, "score", score)
    parser.add_argument("restored", type=Path, help="a folder of results, or one image")
    parser.add_argument(
        "clean", type=Path, nargs="?", help="ground truth likewise; with none, NIQE is used"
    )
    shared.add_scoring(parser)


def score(arguments: argparse.Namespace) -> None:
    """Score any method's results against ground truth, or without it."""
    from foanet_plugin.evaluation import Results, pairs_to_score, score_files
    from foanet_plugin.evaluation.results import check_results_path
    from foanet_plugin.jobs import track
    from foanet_plugin.metrics.protocol import USUAL, WITHOUT_CLEAN, Protocol

    has_clean = arguments.clean is not None
    if arguments.report and not has_clean:
        raise ConfigError("A report needs ground truth. Give the clean images too.")
    out = arguments.out and check_results_path(arguments.out)
    pairs = pairs_to_score(arguments.restored, arguments.clean)
    metrics = shared.choices_of(arguments).applied_to(USUAL if has_clean else WITHOUT_CLEAN)
    protocol = Protocol.of(metrics, has_clean)
    results = Results(list(track(score_files(pairs, protocol), "Scoring", len(pairs))), protocol)
    console.present(results, pairs, out, arguments.report)
