"""``foanet benchmark``."""

import argparse
from pathlib import Path
from typing import Any

from foanet_plugin import files
from foanet_plugin.cli import arguments as shared
from foanet_plugin.errors import FoanetError

SUITES = ("model", "peers", "shipped", "data", "commands", "scaling", "large")


def add_commands(commands: Any) -> None:
    """Add this module's command."""
    parser = shared.add_command(commands, "benchmark", benchmark)
    parser.add_argument(
        "--suite", nargs="+", choices=[*SUITES, "all"], default=["model", "peers"],
        help="default: model and peers",
    )  # fmt: skip
    parser.add_argument(
        "--peer", action="append", default=[], metavar="NAME=FILE.onnx",
        help="a model to time beside ours, under any name",
    )  # fmt: skip
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of slow work")
    parser.add_argument("--scale", type=float, default=1.0, help="shrink sizes, for a quick check")
    parser.add_argument("--device", help="cpu or cuda (default: a GPU if there is one)")
    parser.add_argument(
        "--out", type=Path, default=Path("work_dirs/benchmark.json"), metavar="JSON"
    )


def benchmark(arguments: argparse.Namespace) -> None:
    """Check the fast path against the literal model, and measure speed as ratios."""
    from foanet_plugin.benchmark import Bench, describe_machine, run_suites
    from foanet_plugin.evaluation.outputs import check_spares
    from foanet_plugin.evaluation.results import to_json
    from foanet_plugin.inference.device import keep_freed_memory, pick_device

    peers: dict[str, Path] = {}
    for name, file in map(shared.named, arguments.peer):
        name = name or Path(file).stem
        if name in peers or not Path(file).is_file():
            raise FoanetError(f"--peer {name}={file}: give an ONNX file, under a name of its own.")
        peers[name] = Path(file)
    check_spares(peers.values(), [arguments.out])
    keep_freed_memory()
    bench = Bench(pick_device(arguments.device), max(1, arguments.repeats), arguments.scale, peers)
    machine, rows = describe_machine(bench), []
    print(", ".join(f"{key} {value}" for key, value in machine.items()))
    for row in run_suites(bench, SUITES if "all" in arguments.suite else arguments.suite):
        print(row, flush=True)
        rows.append(row.as_dict())
        files.write(arguments.out, to_json(dict(machine=machine, results=rows)))
    if rows:
        print(f"Wrote {arguments.out}")
