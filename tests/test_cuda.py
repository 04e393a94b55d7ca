"""The CUDA paths against the CPU's. Run on a GPU with FOANET_TEST_CUDA=1."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import FOANET, ROOT, checkpoint, hazed, photo, run, same_weights
from torch import distributed

from foanet_plugin import Restorer
from foanet_plugin.benchmark.literal import LiteralFOANet
from foanet_plugin.networks import FOANet

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU is in use")


def levels_apart(first, second):
    return np.abs(first.astype(int) - second).max()


@pytest.mark.parametrize("shape", [(1, 3, 9, 7), (1, 3, 97, 131), (3, 3, 80, 64)])
def test_results_and_gradients_match_the_literal_model_in_double_precision(shape):
    network, image, found = FOANet(), torch.rand(shape), []
    for model, like in ((network, "cuda"), (LiteralFOANet(network), torch.float64)):
        output = model.to(like)(image.cuda().to(like))
        grads = torch.autograd.grad(output.square().mean(), list(model.parameters()))
        found.append((output, torch.cat([grad.flatten() for grad in grads])))
    (output, grad), (expected, expected_grad) = found
    assert (output - expected).abs().max() < 1 / 255
    assert (grad - expected_grad).norm() < 0.01 * expected_grad.norm()


@pytest.mark.parametrize("name", ["general", "indoor", "dark_channel"])
def test_shipped_weights_give_the_cpus_picture(name):
    image, restorer = hazed(photo(width=640, height=480)), Restorer(name)
    assert restorer.device.type == "cuda"
    assert levels_apart(restorer(image), Restorer(name, "cpu")(image)) <= 1


def test_bands_give_the_whole_picture():
    image, network = hazed(photo(width=300, height=700)), FOANet().cuda()
    assert levels_apart(Restorer(network, memory=1e7)(image), Restorer(network)(image)) <= 1


def test_a_tensor_comes_back_on_its_device():
    assert Restorer()(torch.rand(2, 3, 30, 40, device="cuda")).is_cuda


@pytest.mark.parametrize("flags", [[], ["--amp"], ["--amp", "--compile"]], ids=" ".join)
def test_training_follows_the_cpus(foanet, training, flags):
    options = (
        "optim_wrapper.optimizer=dict(type=SGD, lr=0.02)",
        "optim_wrapper.accumulative_counts=2",
    )
    assert "on cuda" in foanet(*training("gpu", 8, *options, flags=flags)).text
    run(*FOANET, *training("cpu", 8, *options), CUDA_VISIBLE_DEVICES="")
    run(*FOANET, *training("start", 1, *options), CUDA_VISIBLE_DEVICES="")
    assert same_weights("gpu/iter_8.pth", "cpu/iter_8.pth", 2e-3)
    assert not same_weights("gpu/iter_8.pth", "start/iter_1.pth", 1e-2)


def test_a_run_moves_between_devices(foanet, training):
    options = "optim_wrapper.optimizer=dict(type=SOAP)"
    foanet(*training("run", 2, options))
    run(*FOANET, *training("run", 4, options, flags=["--resume"]), CUDA_VISIBLE_DEVICES="")
    foanet(*training("run", 6, options, flags=["--resume"]))
    foanet(*training("unbroken", 6, options))
    assert checkpoint("run/iter_6.pth")["run"]["position"] == 6
    assert same_weights("run/iter_6.pth", "unbroken/iter_6.pth", 0.02)


def test_training_through_nccl(foanet, training):
    foanet(*training("alone", 3))
    distributed.init_process_group("nccl", Path("store").absolute().as_uri(), rank=0, world_size=1)
    try:
        foanet(*training("joined", 3))
    finally:
        distributed.destroy_process_group()
    assert same_weights("alone/iter_3.pth", "joined/iter_3.pth", 2e-3)


def test_more_processes_than_gpus_is_refused(training, port):
    _, config, *words = training("run", 1)
    count = torch.cuda.device_count() + 1
    done = run(ROOT / "tools/dist_train.sh", config, count, *words, check=False, PORT=port)
    assert done.returncode and "CUDA_VISIBLE_DEVICES" in done.stdout + done.stderr
