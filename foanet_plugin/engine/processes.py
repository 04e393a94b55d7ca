"""Working as one of several processes, under torchrun or Slurm, and stopping together."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import cv2
import torch
from torch import distributed

from foanet_plugin.errors import FoanetError
from foanet_plugin.inference.device import pick_device

T = TypeVar("T")

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


class StoppedError(FoanetError):
    """A signal ended the run, after its checkpoint was saved."""

    def __init__(self, message: str, number: int) -> None:
        super().__init__(message)
        self.exit_code = 128 + number


def rank() -> int:
    """This process's number."""
    return int(os.environ.get("RANK", 0))


def world_size() -> int:
    """The number of processes."""
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def process_group() -> Iterator[torch.device]:
    """Join the other processes, by NCCL on GPUs and gloo on CPUs; yield this one's device."""
    device = pick_device()
    if world_size() == 1:
        yield device
        return
    if device.type == "cuda":
        here, gpus = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), torch.cuda.device_count()
        if here > gpus:
            raise FoanetError(
                f"{here} processes need a GPU each, and this machine shows {gpus}. Start fewer, "
                "or set CUDA_VISIBLE_DEVICES= to use the CPU."
            )
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def gather(value: T) -> list[T]:
    """Every process's value, in rank order."""
    if not distributed.is_initialized():
        return [value]
    values: list[Any] = [None] * world_size()
    distributed.all_gather_object(values, value)
    return values


class StopRequest:
    """While entered, notes SIGTERM and Ctrl-C instead of dying of them."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.number = device, 0

    def __enter__(self) -> "StopRequest":
        self._previous = [signal.signal(number, self._note) for number in STOP_SIGNALS]
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in zip(STOP_SIGNALS, self._previous, strict=True):
            signal.signal(number, handler)

    def _note(self, number: int, _: object) -> None:
        self.number = number

    def agreed(self) -> int:
        """The signal that any process has had, or 0. All must ask at the same point."""
        if not distributed.is_initialized():
            return self.number
        number = torch.tensor(self.number, device=self.device)
        distributed.all_reduce(number, distributed.ReduceOp.MAX)
        return int(number)


def start_worker(_: int) -> None:
    """A data worker keeps to one core. It gets the run's signals too, but must outlast them."""
    cv2.setNumThreads(0)
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
