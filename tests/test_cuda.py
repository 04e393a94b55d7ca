"""The CUDA paths against the CPU's. `make test-gpu` runs them."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import FOANET, ROOT, checkpoint, flat_weights, hazed, photo, run, same_weights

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
    image, restorer = hazed(photo(width=640, height=480)), Restorer(name, "cuda")
    assert restorer.device.type == "cuda"
    assert levels_apart(restorer(image), Restorer(name, "cpu")(image)) <= 1


def test_bands_give_the_whole_picture():
    image, network = hazed(photo(width=300, height=700)), FOANet().cuda()
    assert levels_apart(Restorer(network, memory=1e7)(image), Restorer(network)(image)) <= 1


def test_a_tensor_comes_back_on_its_device():
    assert Restorer()(torch.rand(2, 3, 30, 40, device="cuda")).is_cuda


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--amp",
        "--compile",
        "--amp --compile",
        "--cfg-options optim_wrapper.type=AmpOptimWrapper",
    ],
)
def test_accumulated_training_follows_the_cpus(foanet, training, flags, tmp_path_factory):
    options = (
        "optim_wrapper.optimizer=dict(type=SGD, lr=0.02)",
        "optim_wrapper.accumulative_counts=2",
    )
    cpu = tmp_path_factory.getbasetemp() / "cpu"
    if not cpu.exists():  # After one step of two, its weights are still the starting ones.
        keep = "default_hooks.checkpoint=dict(interval=1, max_keep_ckpts=-1)"
        run(*FOANET, *training(cpu, 8, *options, keep), CUDA_VISIBLE_DEVICES="")
    scale = ["optim_wrapper.loss_scale=128.0"] * ("Amp" in flags)
    assert "on cuda" in foanet(*training("gpu", 8, *options, *scale, flags=flags.split())).text
    ours, end, start = map(flat_weights, ("gpu/iter_8.pth", cpu / "iter_8.pth", cpu / "iter_1.pth"))
    assert ours.dist(end) < (0.1 if "amp" in flags.lower() else 0.02) * start.dist(end)


def test_a_run_moves_between_devices(foanet, training):
    options = "optim_wrapper.optimizer=dict(type=SOAP)"
    foanet(*training("run", 2, options))
    run(*FOANET, *training("run", 4, options, flags=["--resume"]), CUDA_VISIBLE_DEVICES="")
    foanet(*training("run", 6, options, flags=["--resume"]))
    foanet(*training("unbroken", 6, options))
    assert checkpoint("run/iter_6.pth")["run"]["position"] == 6
    assert same_weights("run/iter_6.pth", "unbroken/iter_6.pth", 0.02)


NORMED = """
from torch import nn
from foanet_plugin.registry import MODELS

@MODELS.register_module()
class Normed(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.Conv2d(8, 3, 1))
"""


def test_every_gpu_through_nccl_and_sync_bn_matches_one_with_their_whole_batch(training, port):
    Path("normed.py").write_text(NORMED)
    count, flags = min(torch.cuda.device_count(), 2), ["--import", "normed"]
    options = [
        "model.network=dict(type=Normed)",
        "optim_wrapper.optimizer=dict(type=SGD, lr=0.02)",
        "optim_wrapper.accumulative_counts=2",
    ]
    whole = f"train_dataloader.batch_size={count}"
    run(*FOANET, *training("alone", 4, *options, whole, flags=flags))
    _, config, *words = training("joined", 4, *options, flags=[*flags, "--launcher", "pytorch"])
    run(ROOT / "tools/dist_train.sh", config, count, *words, PORT=port)
    assert same_weights("alone/iter_4.pth", "joined/iter_4.pth", 1e-3)


def test_more_processes_than_gpus_is_refused(training, port):
    _, config, *words = training("run", 1)
    count = torch.cuda.device_count() + 1
    done = run(ROOT / "tools/dist_train.sh", config, count, *words, check=False, PORT=port)
    assert done.returncode and "CUDA_VISIBLE_DEVICES" in done.stdout + done.stderr
