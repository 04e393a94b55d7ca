"""Scores of a set of images, and the files that they are written to."""

import csv
import io
import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from foanet_plugin import files
from foanet_plugin.datasets.pairs import digest
from foanet_plugin.errors import DataError, FoanetError
from foanet_plugin.metrics import Protocol

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Row(NamedTuple):
    """One image's scores, and the fingerprint of the clean image that it was scored against."""

    name: str
    scores: dict[str, float]
    fingerprint: str


class Results:
    """Rows in order of name. ``overall`` scores have no rows, and ``facts`` are written too."""

    def __init__(
        self,
        rows: Sequence[Row],
        protocol: Protocol,
        overall: Mapping[str, float] | None = None,
        **facts: Any,
    ) -> None:
        self.rows = sorted(rows, key=lambda row: row.name)
        self.protocol, self.overall, self.facts = protocol, dict(overall or {}), facts
        for name, scores, _ in (*self.rows, Row("the set", self.overall, "")):
            if bad := [key for key, value in scores.items() if not math.isfinite(value)]:
                raise DataError(f"The {bad[0]} of {name} is not finite. Check its pixels.")

    @property
    def means(self) -> dict[str, float]:
        """Each of the rows' scores, averaged over the images. The input's come last."""
        keys = sorted(self.rows[0].scores, key=lambda key: "input_" in key)
        return {key: fmean(row.scores[key] for row in self.rows) for key in keys}

    @property
    def fingerprint(self) -> str:
        """Of the clean pixels: equal fingerprints mean the same ground truth."""
        return digest(*sorted(row.fingerprint for row in self.rows))

    def as_dict(self) -> dict[str, Any]:
        """The content of a results file."""
        return dict(
            self.overall | self.means,
            count=len(self.rows),
            protocol=self.protocol.describe(),
            data_fingerprint=self.fingerprint,
            **self.facts,
            images=[dict(name=row.name, **row.scores) for row in self.rows],
        )

    def write(self, path: Path) -> None:
        """Write JSON to ``path``, and the rows as CSV beside it."""
        files.write(check_results_path(path), to_json(self.as_dict()))
        table, keys = io.StringIO(), list(self.means)
        writer = csv.writer(table)
        writer.writerow(["name", *keys])
        for name, scores, _ in self.rows:
            writer.writerow([as_text(name), *map(scores.get, keys)])
        files.write(path.with_suffix(".csv"), table.getvalue())


def as_text(cell: str) -> str:
    """A CSV cell that no spreadsheet runs as a formula."""
    return "'" * cell.startswith(_FORMULA_STARTS) + cell


def to_json(content: Any) -> str:
    """Valid JSON, in which a number that is not finite becomes text.

    >>> to_json(float("inf"))
    '"Infinity"\\n'
    """
    return json.dumps(json.loads(json.dumps(content), parse_constant=str), indent=2) + "\n"


def check_results_path(path: Path) -> Path:
    """Refuse a name that is not a JSON file's, or whose CSV would replace some other table."""
    if path.suffix.lower() != ".json":
        raise FoanetError(f"Cannot write results as {path}. End the name in .json.")
    if (table := path.with_suffix(".csv")).is_file():
        with table.open("rb") as file:
            heading = file.readline(1000).strip().split(b",")
        if heading[0] != b"name" or not (b"psnr" in heading or path.exists()):
            raise FoanetError(f"The rows of {path} would replace {table}. Choose another name.")
    return path


def set_aside(path: Path, content: Mapping[str, Any]) -> Path | None:
    """Rename a results file after its weights, unless it holds just this. Return its new path."""
    if not path.is_file() or (old := path.read_bytes()) == to_json(content).encode():
        return None
    label = "earlier"
    with suppress(ValueError, KeyError, TypeError):
        label = Path(json.loads(old)["weights"]).stem
    names = (path.with_stem(f"{path.stem}.{label}{f'.{n}' * (n > 1)}") for n in count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    with suppress(FileNotFoundError):
        path.with_suffix(".csv").rename(kept.with_suffix(".csv"))
    return kept
