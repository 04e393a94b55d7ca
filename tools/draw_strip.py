"""Draw the README's strip: each task's weights on a photograph that they have not seen.

The photographs come with scikit-image, and the damage is synthetic.

    python tools/draw_strip.py docs/before_after.jpg
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from skimage import data

from foanet_plugin import Restorer
from foanet_plugin.datasets.pairs import degrade
from foanet_plugin.media.pixels import Pixels, convert
from foanet_plugin.registry import TRANSFORMS

SIDE = 300
#: Weights, a photograph, and a name and a config for its damage.
PANELS: list[tuple[str, str, str, dict[str, Any]]] = [
    ("general", "coffee", "haze", dict(type="ITSHaze", beta=(1.2, 1.2), airlight=(0.9, 0.9))),
    ("lowlight", "astronaut", "darkness", dict(type="Darkness", stops=(4, 4))),
    ("denoise", "chelsea", "noise", dict(type="CameraNoise", level=(0.05, 0.05))),
    ("deblur", "camera", "defocus", dict(type="CameraBlur", radius=(2, 2), shares=(0, 1, 0))),
]


def labelled(pixels: Pixels, text: str) -> Pixels:
    """With ``text`` in a corner."""
    panel = Image.fromarray(pixels)
    ImageDraw.Draw(panel).text((8, 6), text, font_size=17, stroke_width=2, stroke_fill="black")
    return np.asarray(panel)


def column(weights: str, photograph: str, damage: str, config: dict[str, Any]) -> Pixels:
    """The damaged photograph above its restoration."""
    square = ImageOps.fit(Image.fromarray(getattr(data, photograph)()).convert("RGB"), (SIDE, SIDE))
    clean = convert(np.asarray(square), np.float32)
    sample = dict(clean=clean, degraded=clean)
    made = degrade(TRANSFORMS.build(config), sample, np.random.default_rng(0))
    before = convert(made["degraded"], np.uint8)
    after = Restorer(weights)(before)
    return np.vstack([labelled(before, f"Synthetic {damage}"), labelled(after, weights)])


def main() -> None:
    """Write the strip."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="the picture to write")
    out = parser.parse_args().out
    strip = np.hstack([column(*panel) for panel in PANELS])
    Image.fromarray(strip).save(out, quality=92, subsampling=0)


if __name__ == "__main__":
    main()
