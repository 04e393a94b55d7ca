import numpy as np
import pytest
import torch
from helpers import hazed, photo
from skimage import data

from foanet_plugin import Restorer
from foanet_plugin.inference import Steadier
from foanet_plugin.maps import rescaled
from foanet_plugin.networks import FOANet
from foanet_plugin.networks.correction import apply_correction


@pytest.mark.parametrize("model", ["general", "dark_channel"])
def test_steadying_reduces_flicker(model):
    restorer, rng, scene = Restorer(model), np.random.default_rng(0), hazed(data.coffee()[::3, ::3])
    video = [(scene + rng.normal(0, 2, scene.shape)).astype(np.uint8) for _ in range(30)]

    def flicker(steadier):
        change = [
            (restorer(frame, steadier=steadier) - frame.astype(float)).mean() for frame in video
        ]
        return np.abs(np.diff(change)).mean()

    assert flicker(Steadier()) < flicker(None) / 2


@pytest.mark.parametrize("model", ["general", FOANet(16, 1)], ids=["real-time", "paper"])
def test_a_cut_starts_afresh(model):
    restorer, steadier, after = Restorer(model), Steadier(), photo(2)
    restorer(hazed(photo(1), 0.3), steadier=steadier)
    assert np.array_equal(restorer(after, steadier=steadier), restorer(after))


def test_an_estimate_is_reused_only_briefly_and_while_nothing_moves():
    steadier, still = Steadier(reuse=3), np.full((1, 3, 32, 32), 0.5)
    moved = still.copy()
    moved[..., :2, :2] += 0.03
    video = [still] * 6 + [moved, moved, still]
    served_by = [steadier.recent(frame, lambda n=n: n) for n, frame in enumerate(video)]
    assert served_by == [0, 0, 0, 0, 4, 4, 6, 6, 8]


def test_rescaled_maps_commute_with_a_fade():
    image, maps, lift = torch.rand(1, 3, 9, 7), torch.randn(1, 10, 3, 3), torch.rand(1, 3, 1, 1)
    faded = apply_correction(
        0.3 * image + lift, torch.tensor(rescaled(maps.numpy(), 0.3, lift.numpy()))
    )
    torch.testing.assert_close(faded, 0.3 * apply_correction(image, maps) + lift)


def faded_pan(shares, colour):
    """Each frame's result and input, for a pan over a hazy scene that shows by these shares."""
    restorer, steadier, scene = Restorer(), Steadier(), hazed(data.coffee()[::2, ::2])
    for at, share in enumerate(shares):
        frame = np.rint(colour + share * (scene[:, at : at + 240] - float(colour))).astype(np.uint8)
        yield restorer(frame, steadier=steadier), frame


@pytest.mark.parametrize("colour", [0, 255], ids=["black", "white"])
def test_a_fade_out_stays_a_straight_line(colour):
    results, frames = zip(*faded_pan([1] * 5 + [*np.linspace(1, 0, 20)], colour), strict=True)
    levels = [result.mean() for result in results[5:]]
    assert levels[0] < frames[5].mean() - 30
    assert np.abs(levels - np.linspace(levels[0], colour, 20)).max() < 6


def test_a_fade_in_rises_smoothly_and_does_not_overshoot():
    levels = np.array([r.mean() for r, _ in faded_pan([*np.linspace(0, 1, 20)] + [1] * 15, 0)])
    assert np.diff(levels[:20]).min() > -1 and levels.max() < levels[-1] + 5
