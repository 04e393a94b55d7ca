"""``foanet restore``, ``ui`` and ``score``."""

import argparse
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foanet_plugin.cli import arguments as shared
from foanet_plugin.cli import console
from foanet_plugin.errors import FoanetError

if TYPE_CHECKING:
    from foanet_plugin.inference import Restorer


def add_commands(commands: Any) -> None:
    """Add this module's commands."""
    parser = shared.add_command(commands, "restore", restore)
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT")
    parser.add_argument("-o", "--out", required=True, help="a folder, or a file for one input")
    parser.add_argument("--overwrite", action="store_true", help="replace existing results")
    parser.add_argument("--no-steady", action="store_true", help="treat video frames separately")
    _add_restorer(parser)

    parser = shared.add_command(commands, "ui", ui)
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    _add_restorer(parser)

    parser = shared.add_command(commands, "score", score)
    parser.add_argument("restored", type=Path, help="a folder of results, or one image")
    parser.add_argument("clean", type=Path, help="a folder of ground truth, or one image")
    shared.add_scoring(parser)


def _add_restorer(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--weights", default="general", help=shared.WEIGHTS_HELP)
    parser.add_argument("--strength", type=float, default=1.0, help="from 0 to 2 (default: 1)")
    parser.add_argument("--device", help="cpu or cuda (default: a GPU if there is one)")
    parser.add_argument("--memory", type=float, metavar="GB", help="work in bands above this")
    shared.add_imports(parser)


def _restorer(arguments: argparse.Namespace) -> "Restorer":
    # PyTorch's idle threads would spin on the cores that decode and encode.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    with _long_lived():
        from foanet_plugin.inference import Restorer
        from foanet_plugin.inference.device import keep_freed_memory

        keep_freed_memory()
        shared.import_components(arguments)
        memory = arguments.memory and arguments.memory * 1e9
        return Restorer(arguments.weights, arguments.device, arguments.strength, memory)


@contextmanager
def _long_lived() -> Iterator[None]:
    """Spare the garbage collector a million imported objects, which is much of a photo's time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def restore(arguments: argparse.Namespace) -> None:
    """Restore photos, folders and videos."""
    restorer = _restorer(arguments)
    from foanet_plugin.inference.batch import restore_files
    from foanet_plugin.inference.planning import plan

    planned = plan(arguments.inputs, arguments.out, arguments.overwrite)
    tasks = [task for task in planned if arguments.overwrite or not task.target.exists()]
    failed = 0
    for error in restore_files(restorer, tasks, not arguments.no_steady):
        if error and len(planned) == 1:
            raise error
        if error:
            failed += 1
            print(f"error: {error}", file=sys.stderr)
    print(f"Restored {len(tasks) - failed} of {len(planned)} to {arguments.out}")
    if kept := len(planned) - len(tasks):
        print(f"Kept {kept} existing result(s); --overwrite replaces them.")
    if failed:
        raise FoanetError(f"{failed} file(s), named above, could not be restored.")


def ui(arguments: argparse.Namespace) -> None:
    """Restore photos in your browser."""
    from foanet_plugin.ui import serve

    serve(_restorer(arguments), arguments.port, not arguments.no_browser)


def score(arguments: argparse.Namespace) -> None:
    """Score any method's results against ground truth."""
    from foanet_plugin.evaluation import Results, pairs_to_score, score_files
    from foanet_plugin.evaluation.results import check_results_path
    from foanet_plugin.jobs import track
    from foanet_plugin.metrics import Protocol

    out = arguments.out and check_results_path(arguments.out)
    pairs = pairs_to_score(arguments.restored, arguments.clean)
    protocol = Protocol(**shared.protocol_of(arguments))
    results = Results(list(track(score_files(pairs, protocol), "Scoring", len(pairs))), protocol)
    console.present(results, pairs, out, arguments.report)
