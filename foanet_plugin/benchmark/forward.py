"""The networks against the literal model, and against themselves at larger sizes."""

import logging
import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import Any

import cv2
import torch
from torch import nn

from foanet_plugin.benchmark.literal import LiteralFOANet
from foanet_plugin.benchmark.timing import Bench, Ratio, scene
from foanet_plugin.config import load_config
from foanet_plugin.errors import FoanetError
from foanet_plugin.inference import Restorer
from foanet_plugin.inference.device import free_memory
from foanet_plugin.losses import Objective
from foanet_plugin.networks import FOANet
from foanet_plugin.shipping import shipped

log = logging.getLogger(__name__)

MULTIPLY_ADDS = 235_000  # For each pixel of the paper's model, after the exact rewrites.
_LARGE_BYTES = 32e9  # With a margin: the literal model's heap grows past 22 GB.


def paper_models(bench: Bench) -> tuple[FOANet, LiteralFOANet]:
    """The paper's network with seeded weights, and its literal twin."""
    torch.manual_seed(0)
    network = FOANet().to(bench.device)
    return network, LiteralFOANet(network)


def check_agreement(bench: Bench) -> None:
    """Fail unless outputs agree within 1/255 and gradients within 2%, on this device."""
    found = []
    models = paper_models(bench)
    image = torch.rand(2, 3, 45, 67, device=bench.device)
    for model in models:
        output = model(image)
        grads = torch.autograd.grad(output.square().sum(), list(model.parameters()))
        found.append((output, torch.cat([grad.flatten() for grad in grads])))
    (output, grad), (expected, expected_grad) = found
    error, grad_error = (output - expected).abs().max(), grad.dist(expected_grad) / grad.norm()
    if not (error <= 1 / 255 and grad_error <= 0.02):
        raise FoanetError(
            f"On {bench.device} the fast path is {error:.2g} from the literal model, and its "
            f"gradient {grad_error:.2%}. Use --device cpu, and please report this."
        )


def usual_sizes(bench: Bench) -> Iterator[Ratio]:
    """620x460 inference, and a training step at batch 1."""
    yield _inference(bench, 620, 460)
    yield from _training(bench, 1)


def large_sizes(bench: Bench) -> Iterator[Ratio]:
    """1280x720 inference, and a training step at batch 4, if the literal model has room."""
    needed = _LARGE_BYTES * bench.scale**2
    if bench.device.type == "cpu" and free_memory(bench.device) < needed:
        log.warning("Leaving out the large suite, which needs %.0f GB free.", needed / 1e9)
        return
    yield _inference(bench, 1280, 720)
    yield from _training(bench, 4)


def scaling(bench: Bench) -> Iterator[Ratio]:
    """Each network on ten times the pixels."""
    for name, network, sizes in (
        ("Paper model", paper_models(bench)[0], ((620, 460), (1960, 1455))),
        ("Real-time model", "general", ((1920, 1080), (6072, 3415))),
    ):
        restorer = Restorer(network, bench.device)
        small, large = (partial(restorer, scene(*bench.size(*size))) for size in sizes)
        against = "the same at {}x{}".format(*bench.size(*sizes[0]))
        yield Ratio(f"{name}, ten times the pixels", against, *bench.race(large, small))


def shipped_models(bench: Bench) -> Iterator[Ratio]:
    """Each shipped model on a small and a large photograph, beside a classical denoiser."""
    for size in ((800, 600), (3000, 2000)):
        width, height = bench.size(*size)
        image = scene(width, height)
        works = [partial(Restorer(name, bench.device), image) for name in shipped()]
        theirs, *ours = bench.race(partial(cv2.fastNlMeansDenoisingColored, image), *works)
        for name, seconds in zip(shipped(), ours, strict=True):
            yield Ratio(f"{name} at {width}x{height}", "OpenCV's non-local means", seconds, theirs)


def _inference(bench: Bench, *size: int) -> Ratio:
    width, height = bench.size(*size)
    image = scene(width, height)
    works = [partial(Restorer(model), image) for model in paper_models(bench)]
    dense = nn.Conv2d(32, 32, 3, padding=1).to(bench.device).requires_grad_(False)
    features = torch.rand(1, height, width, 32, device=bench.device).permute(0, 3, 1, 2)
    ours, literal, convolution = bench.race(*works, partial(dense, features))
    floor = convolution * MULTIPLY_ADDS / (9 * 32 * 32)
    work = f"Paper model, inference at {width}x{height}"
    return Ratio(work, "the literal model", ours, literal, notes=dict(share_of_floor=floor / ours))


def training_step(
    bench: Bench, network: nn.Module, batch: int, accelerated: bool = False
) -> Callable[[], None]:
    """The forward and backward pass of the paper's losses; ``accelerated`` is --amp --compile."""
    objective: Any = Objective(load_config("foanet_its")["model"]["losses"])
    objective = torch.compile(objective, mode="reduce-overhead") if accelerated else objective
    degraded, clean = torch.rand(2, batch, 3, *bench.size(200, 200), device=bench.device)

    def step() -> None:
        network.zero_grad()
        with torch.autocast(bench.device.type, torch.bfloat16, enabled=accelerated):
            losses = objective(network, degraded, clean)
        torch.stack(list(losses.values())).sum().backward()

    return step


def _training(bench: Bench, batch: int) -> Iterator[Ratio]:
    network, literal = paper_models(bench)
    steps = [training_step(bench, model, batch) for model in (network, literal)]
    our_bytes, literal_bytes = (peak_bytes(bench.device, step) for step in steps)
    ours, theirs = bench.race(*steps, warm_up=False)  # Measuring has warmed them up.
    work = "Paper model, {}x{} training step, batch {}".format(*bench.size(200, 200), batch)
    notes = dict(share_of_peak_memory=our_bytes / literal_bytes, peak_gigabytes=our_bytes / 1e9)
    yield Ratio(work, "the literal model", ours, theirs, notes=notes)
    if bench.device.type == "cuda":
        step = training_step(bench, network, batch, accelerated=True)
        for _ in range(3):  # Compiling and recording the graph take several calls.
            step()
        yield Ratio(f"{work}, --amp --compile", "the literal model", *bench.race(step, steps[1]))


def peak_bytes(device: torch.device, work: Callable[[], None]) -> int:
    """The most that PyTorch has allocated at once during the work."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        work()
        return torch.cuda.max_memory_allocated(device)
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # The profiler would print its own log.
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        work()
    assert profile.kineto_results is not None
    events: list[Any] = [e for e in profile.kineto_results.events() if e.name() == "[memory]"]
    return max(accumulate(e.nbytes() for e in sorted(events, key=lambda e: e.start_ns())))
