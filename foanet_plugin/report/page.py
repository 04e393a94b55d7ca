"""Fills the report's template."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from foanet_plugin import files
from foanet_plugin.datasets.pairs import Pair
from foanet_plugin.evaluation import Results, Row
from foanet_plugin.jobs import track
from foanet_plugin.media.images import Picture, encode
from foanet_plugin.media.pixels import Pixels, shrink

if TYPE_CHECKING:
    from foanet_plugin.inference import Restorer

PICTURED = 12
_SIDE, _STAGE_SIDE = 900, 260
_TRACED_SIDE = 1280  # Larger images are traced at this size, to bound the time and memory.


def write_report(
    path: Path, results: Results, pairs: Sequence[Pair], restorer: "Restorer | None" = None
) -> None:
    """Every score, worst first, with pictures of the ``PICTURED`` worst.

    Without a restorer, each pair's degraded side is taken as the result.
    """
    rows = sorted(results.rows, key=lambda row: row.scores["psnr"])
    by_name, worst = {pair.name: pair for pair in pairs}, rows[:PICTURED]
    cards = [_card(row, by_name[row.name], restorer) for row in track(worst, "Report", len(worst))]
    loader = jinja2.PackageLoader("foanet_plugin", "report")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("page.html")
    files.write(path, template.render(results=results, rows=rows, cards=cards))


def _card(row: Row, pair: Pair, restorer: "Restorer | None") -> dict[str, Any]:
    sample = pair.read()
    degraded, clean = sample["degraded"], ("clean", _uri(sample["clean"], _SIDE))
    if restorer is None:
        return dict(row=row, sliders=[(("restored", _uri(degraded, _SIDE)), clean)])
    stages = restorer.trace(shrink(degraded, _TRACED_SIDE))
    whole = max(degraded.shape) <= _TRACED_SIDE
    restored = "restored", _uri(stages.images[-1] if whole else restorer(degraded), _SIDE)
    return dict(
        row=row,
        sliders=[(("input", _uri(degraded, _SIDE)), restored), (restored, clean)],
        stages=[_uri(image, _STAGE_SIDE) for image in stages.images],
        operations=stages.operations,
        attention=stages.attention.T.tolist(),
        strongest=float(stages.attention.max(initial=1e-6)),
    )


def _uri(pixels: Pixels, side: int) -> str:
    data = encode(Picture(shrink(pixels, side)), ".jpg")
    return "data:image/jpeg;base64," + base64.b64encode(data).decode()
