"""``foanet compare``."""

import argparse
import re
from pathlib import Path
from typing import Any

from foanet_plugin.cli import arguments as shared
from foanet_plugin.errors import ConfigError


def add_commands(commands: Any) -> None:
    """Add this module's command."""
    parser = shared.add_command(commands, "compare", compare)
    several: dict[str, Any] = dict(nargs="+", action="extend", required=True)
    parser.add_argument(
        "--weights", **several, metavar="[NAME=]METHOD",
        help="weights of any kind, or a folder of results; those of one NAME are its seeds",
    )  # fmt: skip
    parser.add_argument(
        "--test", **several, metavar="[NAME=]SET",
        help="a config, or a folder of images that have no ground truth",
    )  # fmt: skip
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--data-root", metavar="D", help="the folder of data sets (default: data)")
    parser.add_argument(
        "--cfg-options", nargs="+", action="extend", default=[], metavar="KEY=VALUE",
        help="change every config, as in test_dataloader.dataset.max_pairs=20",
    )  # fmt: skip
    parser.add_argument(
        "--show", nargs="+", action="append", default=[], metavar=("IMAGE", "X,Y,SIDE"),
        help="picture this image, with these square crops; repeat it for more rows",
    )  # fmt: skip
    parser.add_argument(
        "--size", type=_size, default=(256, 256), metavar="WxH", help="for costs (default: 256x256)"
    )
    parser.add_argument("--device", help="cpu or cuda (default: a GPU if there is one)")
    shared.add_protocol(parser)


def _size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([1-9]\d*)x([1-9]\d*)", text)):
        raise argparse.ArgumentTypeError(f"write a size as 620x460, not {text}")
    return int(found[1]), int(found[2])


def compare(arguments: argparse.Namespace) -> None:
    """Compare methods on test sets, as a paper's table and figure."""
    from foanet_plugin import files
    from foanet_plugin.comparison import costs, figure, methods, reuse, sets, tables
    from foanet_plugin.evaluation.outputs import check_spares
    from foanet_plugin.inference.device import keep_freed_memory, pick_device

    keep_freed_memory()
    out, device, choices = (
        arguments.out,
        pick_device(arguments.device),
        shared.choices_of(arguments),
    )
    tests = [
        test
        for name, source in map(shared.named, arguments.test)
        for test in sets.load_sets(
            name, source, arguments.data_root, arguments.cfg_options, choices
        )
    ]
    if len({test.name for test in tests}) < len(tests):
        raise ConfigError("Two test sets share a name. Name them, as in --test NAME=CONFIG.")
    rows = methods.gather(list(map(shared.named, arguments.weights)), tests, device)
    wanted = [figure.requested(words, tests) for words in arguments.show]
    pictures = [out / "figure.png", out / "figure.pdf"]
    inputs = (x for runs in rows.values() for run in runs for t in tests for x in run.files(t))
    check_spares(inputs, pictures)
    scores = reuse.score_all(rows, tests, out / "scores")
    spent, conditions = costs.measure(rows, arguments.size, device)
    table = tables.Table(tests, scores, spent, conditions)
    for kind, text in dict(md=table.markdown(), tex=table.latex(), csv=table.csv()).items():
        files.write(out / f"table.{kind}", text)
    print(table.markdown())
    figure.write_figure(pictures, wanted or figure.telling(tests, scores), rows, scores)
    print(f"Wrote table.md, table.tex, table.csv, figure.png and figure.pdf in {out}")
