"""Scores each run on each set, unless the same work was finished before."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from foanet_plugin import __version__, files
from foanet_plugin.comparison.methods import Rows, Run
from foanet_plugin.comparison.sets import ComparedSet
from foanet_plugin.datasets.pairs import Pair, digest
from foanet_plugin.errors import DataError
from foanet_plugin.evaluation.results import Results, Row, to_json
from foanet_plugin.evaluation.scoring import score_pair
from foanet_plugin.jobs import threaded, track

log = logging.getLogger(__name__)

#: By row and set: for each run, the results on all images.
Scores = dict[str, dict[ComparedSet, list[Results]]]


def score_all(rows: Rows, tests: list[ComparedSet], folder: Path) -> Scores:
    """Each finished score is a file in ``folder``, named after all that it depends on."""
    content = cache(files.checksum)
    scores: Scores = {name: {} for name in rows}
    for name, runs in rows.items():
        for test in tests:
            covered = [run.covers(test) for run in runs]
            if any(covered) != all(covered):
                raise DataError(f"Only some runs of {name} have results for {test.name}. Add them.")
            if any(covered):
                scores[name][test] = [_scored(name, run, test, folder, content) for run in runs]
    return scores


def _scored(
    name: str, run: Run, test: ComparedSet, folder: Path, content: Callable[[Path], str]
) -> Results:
    names = (pair.name for pair in test.pairs)
    key = digest(__version__, test.recipe, *names, *threaded(content, run.files(test)))
    path = folder / f"{key}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        rows = [Row(*row) for row in json.loads(path.read_bytes())["rows"]]
        log.info("Reusing the scores of %s on %s.", name, test.name)
        return Results(rows, test.protocol)
    samples = zip(test.pairs, threaded(Pair.read, test.pairs), strict=True)
    rows = [
        score_pair(pair, run.result(test, pair, sample["degraded"]), sample["clean"], test.protocol)
        for pair, sample in track(samples, f"{name} on {test.name}", len(test.pairs))
    ]
    results = Results(rows, test.protocol)
    files.write(path, to_json(dict(method=name, set=test.name, rows=rows)))
    return results
