"""The ``foanet`` command. Only this package prints or exits.

Commands import what they need when they run, so that ``--help`` answers at once.
"""

import argparse
import os
import sys
from collections.abc import Sequence

from foanet_plugin import __version__
from foanet_plugin.cli import (
    benchmark,
    catalogue,
    comparing,
    console,
    data,
    demo,
    restoring,
    scoring,
    training,
)
from foanet_plugin.errors import FoanetError


def build_parser() -> argparse.ArgumentParser:
    """The parser of every command."""
    parser = argparse.ArgumentParser(
        prog="foanet", description="Restore hazy, dark, noisy and blurred images with FOANet."
    )
    parser.add_argument("--version", action="version", version=f"foanet {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for group in (restoring, scoring, training, comparing, data, catalogue, benchmark, demo):
        group.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command. A user's mistake exits with its message and no traceback."""
    try:
        try:
            arguments = build_parser().parse_args(argv)
            with console.attached():
                arguments.run(arguments)
        finally:
            print(end="", flush=True)
    except BrokenPipeError:  # The reader, such as ``head``, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
        sys.exit(141)
    except (FoanetError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_code", 1))
    except KeyboardInterrupt:
        sys.exit(130)
