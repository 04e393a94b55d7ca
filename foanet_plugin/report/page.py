"""Fills the report's template."""

import base64
import io
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
import numpy as np
from PIL import Image

from foanet_plugin import files
from foanet_plugin.datasets.pairs import ImageFile, Pair
from foanet_plugin.evaluation import Results, Row
from foanet_plugin.jobs import track
from foanet_plugin.media.pixels import Pixels, convert, shrink

if TYPE_CHECKING:
    from foanet_plugin.inference import Restorer

PICTURED = 12
_SIDE, _STAGE_SIDE = 1280, 640
_TRACED_SIDE = 1280  # Larger images are traced at this size, to bound the time and memory.


class _Shown(NamedTuple):
    label: str
    uri: str
    width: int
    height: int


def write_report(
    path: Path, results: Results, pairs: Sequence[Pair], restorer: Restorer | None = None
) -> None:
    """Every score, lowest PSNR first, with pictures of the ``PICTURED`` lowest.

    Without a restorer, each pair's degraded side is taken as the result.
    """
    rows = sorted(results.rows, key=lambda row: row.scores["psnr"])
    by_name, worst = {pair.name: pair for pair in pairs}, rows[:PICTURED]
    cards = [_card(row, by_name[row.name], restorer) for row in track(worst, "Report", len(worst))]
    given = _places([pair.degraded for pair in pairs if pair.degraded])
    if any(pair.degradation for pair in pairs):
        given.append("synthesised from the ground truth")
    compared = {
        "Inputs" if restorer else "Results": given,
        "Ground truth": _places([pair.clean for pair in pairs]),
    }
    loader = jinja2.PackageLoader("foanet_plugin", "report")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("page.html")
    files.write(path, template.render(results=results, rows=rows, cards=cards, compared=compared))


def _places(images: Sequence[ImageFile]) -> list[str]:
    """The deepest folder that holds the images, or the file if there is only one.

    There is one for each drive. Those under the current folder are given from there.
    """
    here, drives = Path.cwd(), defaultdict(list)
    for path in (here / image.path for image in images):
        drives[path.anchor].append(path)
    places = (Path(os.path.commonpath(paths)) for paths in drives.values())
    return [str(x.relative_to(here) if here in x.parents else x) for x in places]


def _card(row: Row, pair: Pair, restorer: Restorer | None) -> dict[str, Any]:
    sample = pair.read()
    degraded, truth = sample["degraded"], _shown("ground truth", sample["clean"])
    height, width = degraded.shape[:2]
    card = dict(row=row, width=width, height=height)
    if restorer is None:
        return dict(card, sliders=[(_shown("result", degraded), truth)])
    stages = restorer.trace(shrink(degraded, _TRACED_SIDE))
    whole = max(height, width) <= _TRACED_SIDE
    result = _shown("result", stages.images[-1] if whole else restorer(degraded))
    card["sliders"] = [(_shown("input", degraded), result), (result, truth)]
    if not stages.operations:
        return card
    return dict(
        card,
        stages=[_shown(f"Stage {n}", x, _STAGE_SIDE) for n, x in enumerate(stages.images, 1)],
        attention=dict(zip(stages.operations, stages.attention.T.tolist(), strict=True)),
        strongest=float(stages.attention.max(initial=1e-6)),
        traced_side=None if whole else _TRACED_SIDE,
    )


def _shown(label: str, rgb: Pixels, side: int = _SIDE) -> _Shown:
    image, jpeg = Image.fromarray(convert(shrink(rgb, side), np.uint8)), io.BytesIO()
    image.save(jpeg, "JPEG", quality=88)
    uri = "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
    return _Shown(label, uri, *image.size)
