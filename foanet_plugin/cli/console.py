"""Shows the package's log and progress in the terminal."""

import io
import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foanet_plugin import jobs

if TYPE_CHECKING:
    from foanet_plugin.datasets import Pair
    from foanet_plugin.evaluation import Results
    from foanet_plugin.inference import Restorer

_QUIET_SECONDS = 10


def is_first_process() -> bool:
    """Whether this process speaks for a run of several. Any launcher's rank ends up in RANK."""
    return os.environ.get("RANK", "0") == "0"


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.ERROR and not is_first_process():
            return
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


@contextmanager
def attached() -> Iterator[None]:
    """Send the log and progress bars to standard error."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # File names need not be UTF-8.
    package, handler = logging.getLogger("foanet_plugin"), _Handler()
    package.setLevel(logging.INFO)
    package.addHandler(handler)
    jobs.progress_bar = _bar if sys.stderr.isatty() and is_first_process() else _lines
    try:
        yield
    finally:
        package.removeHandler(handler)
        jobs.progress_bar = None


def _bar(items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True)) as bar:
        yield from bar.track(items, total, description=description)


def _lines(items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
    """For log files: a line now and then."""
    last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last > _QUIET_SECONDS:
            print(f"{description}: {done}/{total or '?'}", file=sys.stderr, flush=True)
            last = time.monotonic()


def print_table(rows: list[list[str]]) -> None:
    """Print aligned columns; the first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(w) for cell, w in zip(row, widths, strict=True)).rstrip())


def present(
    results: Results,
    pairs: list[Pair],
    out: Path | None,
    report: Path | None,
    restorer: Restorer | None = None,
) -> None:
    """Print mean scores beside the untouched input's, and write the files that were asked for."""
    from foanet_plugin.evaluation.outputs import check_spares
    from foanet_plugin.metrics.protocol import of_input

    images = (image.path for pair in pairs for image in pair.images.values())
    check_spares(images, [out, out and out.with_suffix(".csv"), report])
    means = results.overall | results.means
    names = [name for name in means if "input_" not in name]
    inputs = [means.get(of_input(name)) for name in names]
    rows = [["", *(name.upper() for name in names)]]
    if any(value is not None for value in inputs):
        rows.append(["input", *("" if value is None else f"{value:.4f}" for value in inputs)])
    rows.append(["restored", *(f"{means[name]:.4f}" for name in names)])
    print_table(rows)
    print(f"{len(results.rows)} images; {results.protocol}; data {results.fingerprint}")
    if out:
        results.write(out)
        print(f"Wrote {out}")
    if report:
        from foanet_plugin.report import write_report

        write_report(report, results, pairs, restorer)
        print(f"Wrote {report}")
