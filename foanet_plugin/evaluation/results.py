"""Scores of a set of images, and the files that they are written to."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from foanet_plugin import files
from foanet_plugin.datasets.pairs import digest
from foanet_plugin.errors import FoanetError
from foanet_plugin.metrics import Protocol

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Row(NamedTuple):
    """One image's scores, and the fingerprint of the clean image that it was scored against."""

    name: str
    scores: dict[str, float]
    fingerprint: str


class Results:
    """Rows in order of name. ``facts`` are written beside them."""

    def __init__(self, rows: Sequence[Row], protocol: Protocol, **facts: Any) -> None:
        self.rows = sorted(rows, key=lambda row: row.name)
        self.protocol, self.facts = protocol, facts

    @property
    def means(self) -> dict[str, float]:
        """Each score, averaged over the images."""
        return {key: fmean(row.scores[key] for row in self.rows) for key in self.rows[0].scores}

    @property
    def fingerprint(self) -> str:
        """Of the clean pixels: equal fingerprints mean the same ground truth."""
        return digest(*sorted(row.fingerprint for row in self.rows))

    def write(self, path: Path) -> None:
        """Write JSON to ``path``, and the rows as CSV beside it."""
        content = dict(
            self.means,
            count=len(self.rows),
            protocol=self.protocol.describe(),
            data_fingerprint=self.fingerprint,
            **self.facts,
            images=[dict(name=row.name, **row.scores) for row in self.rows],
        )
        files.write(check_results_path(path), json.dumps(content, indent=2) + "\n")
        table = io.StringIO()
        writer = csv.writer(table)
        writer.writerow(["name", *self.rows[0].scores])
        for name, scores, _ in self.rows:  # A quote stops spreadsheets from running a name.
            writer.writerow(["'" * name.startswith(_FORMULA_STARTS) + name, *scores.values()])
        files.write(path.with_suffix(".csv"), table.getvalue())


def check_results_path(path: Path) -> Path:
    """Refuse a name that is not a JSON file's, before any work is done."""
    if path.suffix.lower() != ".json":
        raise FoanetError(f"Cannot write results as {path}. End the name in .json.")
    return path
