"""Each strategy on a GPU against the CPU. Run with FOANET_TEST_CUDA=1."""

import numpy as np
import pytest
import torch
from helpers import hazed, photo
from nets import UNet

from foanet_plugin import Restorer
from foanet_plugin.inference import Steadier, full_size
from foanet_plugin.media.pixels import convert
from foanet_plugin.networks import FOANet

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU is in use")

IMAGE = hazed(photo(0, 641, 479))


def levels_apart(first, second):
    return np.abs(convert(first, np.float32) - convert(second, np.float32)).max() * 255


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_the_real_time_models_full_size_steps_run_on_the_gpu(monkeypatch, dtype):
    image = convert(IMAGE, dtype)
    expected = Restorer("general", "cpu")(image)
    assert (
        levels_apart(Restorer(device="cuda", memory=1)(image), expected) < 1.5
    )  # Not if over budget.
    monkeypatch.setattr(full_size, "correct", None)
    assert levels_apart(Restorer(device="cuda")(image, steadier=Steadier()), expected) < 1.5


@pytest.mark.parametrize("weights", ["general", FOANet(16, 2), UNet()], ids=range(3))
def test_a_tensor_never_leaves_its_device(monkeypatch, weights):
    batch = torch.tensor(IMAGE).permute(2, 0, 1)[None]
    expected, restorer = Restorer(weights, "cpu")(batch), Restorer(weights, "cuda")
    with monkeypatch.context() as patched:
        patched.setattr(torch.Tensor, "cpu", None)
        found = restorer(batch.cuda())
    assert found.is_cuda and levels_apart(found.cpu().numpy(), expected.numpy()) < 1.5


@pytest.mark.parametrize("name", ["denoise", "lowlight"])
def test_the_other_tasks_give_the_cpus_picture(name):
    dark = IMAGE // 4
    assert levels_apart(Restorer(name, "cuda")(dark), Restorer(name, "cpu")(dark)) < 2.5


def test_the_papers_models_estimate_covers_its_peak():
    restorer = Restorer(FOANet(), "cuda")
    restorer(IMAGE)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    restorer(IMAGE)
    measured = (torch.cuda.max_memory_allocated() - before) / IMAGE[..., 0].size
    assert 0.7 < measured / restorer.network.pixel_bytes < 1.1


@pytest.mark.parametrize("network", [FOANet(), UNet(256, reach=UNet.REACH)], ids=range(2))
def test_running_out_of_gpu_memory_is_retried_smaller(network):
    restorer = Restorer(network, "cuda", memory=1e12)
    expected = restorer(IMAGE)
    torch.cuda.empty_cache()
    failures = torch.cuda.memory_stats()["num_ooms"]
    allowed = torch.cuda.memory_reserved() + 5e8
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        assert levels_apart(restorer(IMAGE), expected) < 1.5
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > failures
