"""``foanet restore`` and ``ui``."""

import argparse
import gc
import os
import signal
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foanet_plugin import files
from foanet_plugin.cli import arguments as shared
from foanet_plugin.errors import FoanetError, examples
from foanet_plugin.media.containers import PIPE

if TYPE_CHECKING:
    from foanet_plugin.inference import Restorer
    from foanet_plugin.inference.batch import Outcome
    from foanet_plugin.inference.planning import Plan


def add_commands(commands: Any) -> None:
    """Add this module's commands."""
    parser = shared.add_command(commands, "restore", restore)
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="- is a video stream")
    parser.add_argument("-o", "--out", required=True, help="a folder, one file, or - for a stream")
    parser.add_argument("--overwrite", action="store_true", help="replace existing results")
    parser.add_argument("--no-steady", action="store_true", help="treat video frames separately")
    _add_restorer(parser)

    parser = shared.add_command(commands, "ui", ui)
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    _add_restorer(parser)


def _add_restorer(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--weights", action="append",
        help=f"{shared.WEIGHTS_HELP}; repeat it to apply several in order (default: general)",
    )  # fmt: skip
    parser.add_argument("--strength", type=float, default=1.0, help="from 0 to 2 (default: 1)")
    parser.add_argument("--device", help="cpu or cuda (default: a GPU if there is one)")
    parser.add_argument("--memory", type=float, metavar="GB", help="work in parts above this")


def _weights(arguments: argparse.Namespace) -> list[str]:
    return arguments.weights or ["general"]


def _restorer(arguments: argparse.Namespace) -> Restorer:
    # PyTorch's idle threads would spin on the cores that decode and encode.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    with _long_lived():
        from foanet_plugin.inference import Restorer
        from foanet_plugin.inference.device import keep_freed_memory

        keep_freed_memory()
        memory = arguments.memory and arguments.memory * 1e9
        return Restorer(_weights(arguments), arguments.device, arguments.strength, memory)


@contextmanager
def _long_lived() -> Iterator[None]:
    """Spare the garbage collector a million imported objects, which is much of a photo's time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _on(number: int, handler: Callable[[int, Any], None] | signal.Handlers) -> Iterator[None]:
    previous = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, previous)


def _abandon(number: int, _: object) -> None:
    """End at once, without waiting for the threads that are at work, and leave nothing behind."""
    files.abandon()
    os._exit(128 + number)


def _end_input(number: int, _: object) -> None:
    """A live stream is recorded up to here. A second such signal gives up."""
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    signal.signal(number, _abandon)


@contextmanager
def _stoppable(reads_pipe: bool, writes_pipe: bool) -> Iterator[None]:
    """What Ctrl-C and SIGTERM do. A write to a full pipe would keep a handler from running."""
    with ExitStack() as stack:
        for number in signal.SIGTERM, signal.SIGINT:
            if reads_pipe or writes_pipe:
                stack.enter_context(_on(number, signal.SIG_DFL if writes_pipe else _end_input))
            elif number == signal.SIGTERM:
                stack.enter_context(_on(number, _abandon))
        yield


def restore(arguments: argparse.Namespace) -> None:
    """Restore photos, folders and videos."""
    restorer = _restorer(arguments)
    from foanet_plugin.inference.batch import restore_files, unreadable
    from foanet_plugin.inference.planning import plan
    from foanet_plugin.inference.provenance import Provenance
    from foanet_plugin.shipping import locate

    work, steady = (
        plan(arguments.inputs, arguments.out, arguments.overwrite),
        not arguments.no_steady,
    )
    weights = [locate(name) for name in _weights(arguments)]
    provenance = Provenance(weights, arguments.strength, steady)
    for failure in work.unreadable:
        print(f"error: {unreadable(failure)}", file=sys.stderr)
    outcomes = []
    streams = arguments.out == str(PIPE)
    with _stoppable(PIPE in arguments.inputs, streams):
        for outcome in restore_files(restorer, work, provenance, arguments.overwrite, steady):
            if outcome.error and work.is_one_file:
                raise FoanetError(outcome.error)
            if outcome.error:
                print(f"error: {outcome.error}", file=sys.stderr)
            outcomes.append(outcome)
    gc.freeze()  # Or Python, on its way out, would search all of Numba for cycles.
    with redirect_stdout(sys.stderr if streams else sys.stdout):
        _summarise(work, outcomes, "standard output" if streams else arguments.out)


def _summarise(work: Plan, outcomes: list[Outcome], out: str) -> None:
    kept, failed = sum(x.kept for x in outcomes), sum(bool(x.error) for x in outcomes)
    print(f"Restored {len(outcomes) - kept - failed} of {len(outcomes)} to {out}")
    if kept:
        print(f"Kept {kept} result(s) already made from these inputs with these settings.")
    if work.skipped:
        print(work.describe_skipped())
    losers = defaultdict(list)
    for outcome in outcomes:
        for loss in dict.fromkeys(outcome.lost):
            losers[loss].append(outcome.task.source)
    for loss, sources in losers.items():
        print(f"Not carried over: {loss}, from {examples(sources, 3)}")
    if failed := failed + len(work.unreadable):
        raise FoanetError(f"{failed} input(s), named above, could not be restored.")


def ui(arguments: argparse.Namespace) -> None:
    """Restore photos in your browser."""
    from foanet_plugin.ui import serve

    serve(_restorer(arguments), arguments.port, not arguments.no_browser)
