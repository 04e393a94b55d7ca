"""Methods side by side, each with boxed, enlarged crops and its scores."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from foanet_plugin import files
from foanet_plugin.comparison.methods import Rows
from foanet_plugin.comparison.reuse import Scores
from foanet_plugin.comparison.sets import ComparedSet
from foanet_plugin.datasets.pairs import Pair
from foanet_plugin.errors import ConfigError, suggestion
from foanet_plugin.media.pixels import Pixels, convert, shrink

Box = tuple[int, int, int]  # Left, top and side, in pixels.

_COLOURS = "#ff3b30", "#00c8ff", "#ffd60a", "#30d158"
_WIDTH, _GAP, _CAPTION = 2.0, 0.05, 0.24  # In inches.
_CAPTION_POINTS = 250  # Font size times letters, for a line that fills a column.
_SHOWN_SIDE, _SEARCHED_SIDE = 800, 200
_STYLE: Any = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42, "font.size": 9}


class Shown(NamedTuple):
    """One row of the figure. With no boxes, telling ones are picked."""

    test: ComparedSet
    pair: Pair
    boxes: Sequence[Box] = ()


def requested(words: Sequence[str], tests: Sequence[ComparedSet]) -> Shown:
    """The row for ``[SET/]IMAGE X,Y,SIDE ...``."""
    known = {f"{t.name}/{pair.name}": (t, pair) for t in reversed(tests) for pair in t.pairs}
    known |= {pair.name: (test, pair) for test, pair in known.values()}
    name = words[0] if words[0] in known else words[0].rpartition(".")[0]
    if name not in known:
        raise ConfigError(f"No test image is called {words[0]!r}. {suggestion(words[0], known)}")
    test, pair = known[name]
    height, width = (pair.degraded or pair.clean).size()
    boxes = []
    for word in words[1:]:
        found = re.fullmatch(r"(\d+),(\d+),(\d+)", word)
        x, y, side = map(int, found.groups()) if found else (0, 0, 0)
        if not 0 < side <= min(width - x, height - y):
            raise ConfigError(f"Give the crop {word} as X,Y,SIDE inside {width}x{height} pixels.")
        boxes.append((x, y, side))
    return Shown(test, pair, boxes)


def telling(tests: Sequence[ComparedSet], scores: Scores) -> list[Shown]:
    """The scenes on which the methods' first score differs most, whichever of them wins."""
    shown = []
    for test in tests:
        key = test.protocol.metrics[0].name.lower()
        runs = [row[test][0].rows for row in scores.values() if test in row]
        runs = runs[1:] if len(runs) > 2 else runs  # The input's count only beside one method.
        spread = np.std([[row.scores[key] for row in rows] for rows in runs], 0)
        by_name = dict(zip((row.name for row in runs[0]), spread, strict=True))
        scenes = {pair.scene: pair for pair in sorted(test.pairs, key=lambda x: by_name[x.name])}
        pairs = sorted(scenes.values(), key=lambda pair: -by_name[pair.name])
        shown += [Shown(test, pair) for pair in pairs[: 1 if len(tests) > 2 else 2]]
    return shown


def telling_boxes(images: Sequence[Pixels]) -> list[Box]:
    """Two squares, apart, where the images differ most and have detail to show it."""
    height, width, _ = images[0].shape
    small = np.stack([convert(shrink(image, _SEARCHED_SIDE), np.float32) for image in images])
    cells = max(1, min(small.shape[1:3]) // 5)
    detail = np.abs(cv2.Laplacian(small.mean((0, 3)), -1))
    difference, detail = (
        cv2.blur(x, (cells, cells), anchor=(0, 0)) for x in (small.std(0).mean(2), detail)
    )
    merit = (difference * detail)[: len(detail) - cells + 1, : detail.shape[1] - cells + 1]
    scale, boxes = max(height, width) / max(detail.shape), []
    side = min(height, width, round(cells * scale))
    for _ in range(2):
        y, x = divmod(int(merit.argmax()), merit.shape[1])
        boxes.append((min(int(x * scale), width - side), min(int(y * scale), height - side), side))
        merit[max(0, y - 2 * cells) : y + 2 * cells, max(0, x - 2 * cells) : x + 2 * cells] = -1
    return boxes


def write_figure(paths: Sequence[Path], shown: Sequence[Shown], rows: Rows, scores: Scores) -> None:
    """One row for each image. A method with several seeds shows its first."""
    titles = [*rows, *["Ground truth"] * any(each.test.has_clean for each in shown)]
    with rc_context(_STYLE):
        # It is one inch high, so heights are in inches. Saving fits the page to the content.
        figure, top = Figure((len(titles) * (_WIDTH + _GAP), 1)), 0.0
        for column, title in enumerate(titles):
            _text(figure, column, _GAP, textwrap.fill(title, 26), "bottom")
        for each in shown:
            top = _draw_row(figure, top, each, rows, scores)
        for path in paths:
            with files.atomic(path) as temporary:
                kind = path.suffix[1:]
                figure.savefig(temporary, format=kind, dpi=250, bbox_inches="tight")


def _draw_row(figure: Figure, top: float, shown: Shown, rows: Rows, scores: Scores) -> float:
    test, pair, boxes = shown
    sample, cells = pair.read(), {}
    for column, (name, runs) in enumerate(rows.items()):
        if test in scores[name]:
            row = next(row for row in scores[name][test][0].rows if row.name == pair.name)
            numbers = (
                f"{row.scores[x.name.lower()]:.{x.decimals}f}" for x in test.protocol.metrics
            )
            cells[column] = runs[0].result(test, pair, sample["degraded"]), " / ".join(numbers)
    legend = " / ".join(metric.name for metric in test.protocol.metrics)
    if test.has_clean:
        cells[len(rows)] = sample["clean"], legend
    else:
        cells[0] = cells[0][0], f"{legend} {cells[0][1]}"
    images = [image for image, _ in cells.values()]
    boxes = boxes or telling_boxes(images[1:] if len(images) > 2 else images)
    height, width, _ = sample["degraded"].shape
    across = max(2, len(boxes))
    tall, crop = _WIDTH * height / width, (_WIDTH - _GAP * (across - 1)) / across
    for column, (image, caption) in cells.items():
        left = column * (_WIDTH + _GAP)
        whole = _picture(figure, image, (left, top - tall, _WIDTH, tall))
        for number, (x, y, side) in enumerate(boxes):
            colour = _COLOURS[number % len(_COLOURS)]
            whole.add_patch(Rectangle((x, y), side, side, fill=False, edgecolor=colour))
            place = left + number * (crop + _GAP), top - tall - _GAP - crop, crop, crop
            enlarged = _picture(figure, image[y : y + side, x : x + side], place)
            enlarged.add_patch(Rectangle((0, 0), side, side, fill=False, edgecolor=colour, lw=3))
        _text(figure, column, top - tall - crop - 2 * _GAP, caption, "top")
    label = textwrap.fill(f"{test.name}: {pair.name}", 34)
    figure.text(
        -_GAP / figure.get_figwidth(), top - (tall + crop) / 2, label,
        rotation=90, ha="right", va="center", size=8,
    )  # fmt: skip
    return top - tall - crop - _GAP - _CAPTION


def _picture(figure: Figure, image: Pixels, inches: tuple[float, ...]) -> Any:
    left, bottom, width, height = inches
    axes = figure.add_axes(
        (left / figure.get_figwidth(), bottom, width / figure.get_figwidth(), height)
    )
    pixels = convert(shrink(np.ascontiguousarray(image), _SHOWN_SIDE), np.uint8)
    axes.imshow(pixels, extent=(0, image.shape[1], image.shape[0], 0), aspect="auto")
    axes.set_axis_off()
    return axes


def _text(figure: Figure, column: int, y: float, text: str, anchor: str) -> None:
    middle = (column * (_WIDTH + _GAP) + _WIDTH / 2) / figure.get_figwidth()
    size = min(8, _CAPTION_POINTS / len(text)) if anchor == "top" else 9
    figure.text(middle, y, text, ha="center", va=anchor, size=size)
