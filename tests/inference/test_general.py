"""The kinds of picture that the default model must get right."""

import cv2
import numpy as np
import pytest
import torch
from helpers import hazed
from skimage import data
from skimage.color import rgb2lab

from foanet_plugin import Restorer

CLEAN = np.ascontiguousarray(data.coffee()[::2, ::2])
HAZY = hazed(CLEAN)


@pytest.fixture(scope="module")
def general():
    return Restorer("general")


def error(first, second):
    return np.abs(first.astype(int) - second)


@pytest.mark.parametrize("level", [0, 16, 255])
@pytest.mark.parametrize(
    "widths", [((3, 3), (0, 0)), ((0, 0), (260, 260)), ((9, 9), (20, 20))], ids=str
)
def test_borders_stay_and_change_nothing_inside(general, widths, level):
    def framed(image):
        return np.pad(image, (*widths, (0, 0)), constant_values=level)

    assert np.array_equal(general(framed(HAZY)), framed(general(HAZY)))


def test_compressed_bars_with_a_subtitle_are_found_in_a_tensor_too(general):
    frame = np.pad(HAZY, ((35, 35), (0, 0), (0, 0)))
    cv2.putText(frame, "Hello", (110, 258), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (200, 200, 200))
    frame = cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], 1)
    result = general(torch.from_numpy(frame).permute(2, 0, 1)).permute(1, 2, 0).numpy()
    assert np.array_equal(result[235:], frame[235:])
    assert error(result[35:235], general(frame[35:235])).max() <= 1


def test_a_flat_sky_over_a_straight_horizon_is_no_bar():
    from foanet_plugin.inference.borders import inside_borders

    sea = HAZY // 2
    sea[:60] = 225
    assert inside_borders(sea) == (slice(0, 200), slice(0, 300))


def test_a_time_stamp_does_not_switch_dehazing_off(general):
    stamped = HAZY.copy()
    stamped[4:16, 4:110] = 0
    cv2.putText(stamped, "2024-01-02 09:30", (6, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.33, (255,) * 3)
    plain = error(general(HAZY), CLEAN)[24:].mean()
    assert error(general(stamped), CLEAN)[24:].mean() < plain + 4 < error(HAZY, CLEAN).mean() / 3


def test_haze_is_cleared_behind_a_clear_subject(general):
    mixed = HAZY.copy()
    mixed[110:, 20:110] = subject = data.astronaut()[:360:4, 60:420:4]
    result = general(mixed)
    assert error(result, CLEAN)[:, 130:].mean() < error(HAZY, CLEAN).mean() / 3
    assert error(result[110:, 20:110], subject)[10:, 10:-10].mean() < 12


@pytest.mark.parametrize(
    ("top", "bottom"),
    [(0, 0), (128, 128), (255, 255), ((90, 140, 220),) * 2, (150, 230), (255, 0), (60, (200, 90, 40))],
)  # fmt: skip
def test_flat_colours_and_ramps_are_left(general, top, bottom):
    column = np.linspace(np.broadcast_to(top, 3), np.broadcast_to(bottom, 3), 200).round()
    picture = np.tile(column.astype(np.uint8)[:, None], (1, 300, 1))
    assert error(general(picture), picture).max() <= 4


def test_a_grey_wall_stays_a_grey_wall(general):
    wall = data.clock()
    assert error(general(wall), wall)[:, :100].mean() < 10


def test_underexposed_haze_is_cleared_and_keeps_its_hue(general):
    dark = hazed(np.dstack([data.camera()[::2, ::2]] * 3)) // 4
    result = general(dark)
    assert result.std() > 1.2 * dark.std() and np.abs(rgb2lab(result)[..., 1:]).mean() < 1


def test_a_clear_photograph_is_left(general):
    assert cv2.PSNR(general(CLEAN), CLEAN) > 40
