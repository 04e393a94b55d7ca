"""Working as one of several processes, under torchrun, Slurm or MPI, and stopping together."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import torch
from mmengine import dist
from torch import distributed

from foanet_plugin.errors import FoanetError
from foanet_plugin.inference.device import pick_device

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)

#: Where each launcher puts the rank, the number of processes, and the rank on this machine.
_VARIABLES = dict(
    pytorch=("RANK", "WORLD_SIZE", "LOCAL_RANK"),
    slurm=("SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"),
    mpi=("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
)


class StoppedError(FoanetError):
    """A signal ended the run, after its checkpoint was saved."""

    def __init__(self, message: str, number: int) -> None:
        super().__init__(message)
        self.exit_code = 128 + number


@contextmanager
def process_group(launcher: str, dist_cfg: Mapping[str, Any]) -> Iterator[torch.device]:
    """Join any other processes, and yield this one's device. MMEngine can join only on GPUs.

    Args:
        launcher: What started them. ``none`` still notices torchrun.
        dist_cfg: The ``backend`` for GPUs, as CPUs use gloo; a ``port``; a ``timeout`` in seconds.
    """
    device = pick_device()
    alone = launcher == "none" and os.environ.get("WORLD_SIZE", "1") == "1"
    if alone and not distributed.is_initialized():
        yield device
        return
    if distributed.is_initialized():  # A program that calls the command has joined already.
        os.environ.setdefault("LOCAL_RANK", "0")
        yield device
        return
    _set_variables("pytorch" if launcher == "none" else launcher, dist_cfg.get("port", 29500))
    if device.type == "cuda":
        index, gpus = int(os.environ["LOCAL_RANK"]), torch.cuda.device_count()
        if (here := int(os.environ.get("LOCAL_WORLD_SIZE", index + 1))) > gpus:
            raise FoanetError(
                f"{here} processes need a GPU each, and this machine shows {gpus}. Start fewer, "
                "or set CUDA_VISIBLE_DEVICES= to use the CPU."
            )
        device = torch.device("cuda", index)
        torch.cuda.set_device(device)
    backend = dist_cfg.get("backend", "nccl") if device.type == "cuda" else "gloo"
    seconds = dist_cfg.get("timeout")
    distributed.init_process_group(backend, timeout=timedelta(seconds=seconds) if seconds else None)
    try:
        yield device
        _settle()
    except StoppedError:  # Every process has agreed to stop.
        _settle()
        raise
    finally:
        distributed.destroy_process_group()


def _settle() -> None:
    """Let gloo's threads drop their last tensors. Doing so while Python exits aborts it."""
    with suppress(RuntimeError):  # Another process has failed, and says why itself.
        distributed.barrier()


def _set_variables(launcher: str, port: int) -> None:
    """Put a launcher's facts where PyTorch looks for them."""
    for ours, theirs in zip(_VARIABLES["pytorch"], _VARIABLES[launcher], strict=True):
        if theirs not in os.environ:
            raise FoanetError(
                f"The launcher {launcher} has not set {theirs}. Start the command through it, "
                "as tools/dist_train.sh does, or leave out --launcher."
            )
        os.environ[ours] = os.environ[theirs]
    os.environ.setdefault("MASTER_PORT", str(port))
    # MMEngine would set these too, with a warning from every process.
    os.environ.setdefault("MKL_NUM_THREADS", os.environ.setdefault("OMP_NUM_THREADS", "1"))
    if launcher == "slurm" and "MASTER_ADDR" not in os.environ:
        command = ["scontrol", "show", "hostname", os.environ["SLURM_NODELIST"]]
        os.environ["MASTER_ADDR"] = subprocess.check_output(command, text=True).split()[0]
    if "MASTER_ADDR" not in os.environ:
        raise FoanetError("Set MASTER_ADDR to the address of the first process's machine.")


class StopRequest:
    """While entered, notes SIGTERM and Ctrl-C instead of dying of them."""

    number = 0

    def __enter__(self) -> StopRequest:
        on_main_thread = threading.current_thread() is threading.main_thread()
        self._previous = {n: signal.signal(n, self._note) for n in STOP_SIGNALS if on_main_thread}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _note(self, number: int, _: object) -> None:
        self.number = number

    def agreed(self) -> int:
        """The signal that any process has had, or 0. All must ask at the same point."""
        number = torch.tensor(self.number)
        dist.all_reduce(number, "max")
        return int(number)
