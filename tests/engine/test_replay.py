import pytest
import torch

from foanet_plugin.engine import ReplayPreprocessor
from foanet_plugin.errors import ConfigError


def batch(number, count=2):
    """One row that counts up from the batch's number, and its negative."""
    row = torch.tensor([number, number + 0.5]).expand(count, 3, 1, 2)
    return dict(degraded=row, clean=-row)


def test_a_batch_is_filled_with_recent_pairs_of_which_half_are_mirrored():
    replay = ReplayPreprocessor(times=21, memory=3)
    for number in range(1, 6):
        filled = replay(batch(number), training=True)
        rows = filled["degraded"][:, 0, 0]
        assert len(rows) == 42 and torch.equal(filled["clean"], -filled["degraded"])
        assert torch.equal(filled["degraded"][:2], batch(number)["degraded"])
        assert set(rows.amin(1).tolist()) == set(range(max(1, number - 2), number + 1))
        assert (rows[:, 0] > rows[:, 1]).sum() == 20


def test_scoring_gets_only_its_own_images():
    replay = ReplayPreprocessor()
    replay(batch(1), training=True)
    assert len(replay(batch(2))["degraded"]) == 2


def test_a_batch_of_another_shape_is_refused():
    replay = ReplayPreprocessor()
    replay(batch(1), training=True)
    with pytest.raises(ConfigError, match="drop_last"):
        replay(batch(2, count=1), training=True)
