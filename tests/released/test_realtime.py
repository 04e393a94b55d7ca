"""A real-time file's meaning rests on the constants of its viewer and head. These hold them."""

from pathlib import Path

import numpy as np
import pytest

from foanet_plugin import Restorer
from foanet_plugin.media.images import read_picture

STORED = Path(__file__).parent / "format1/realtime"


@pytest.mark.parametrize("head", ["airlight", "veil"])
def test_a_stored_file_gives_its_stored_picture(head):
    hazy, expected = (read_picture(STORED / f"{name}.png").pixels for name in ("hazy", head))
    restored = Restorer(STORED / f"{head}.safetensors")(hazy).astype(int)
    assert np.abs(restored - expected).max() <= 1 and np.abs(restored - hazy).mean() > 5
