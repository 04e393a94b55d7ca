"""Opens PyTorch files, ours and other toolboxes', without running anything in them."""

import pickle
import zipfile
from collections import OrderedDict
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch

from foanet_plugin.errors import WeightsError
from foanet_plugin.pth.old_format import read_old_format


class _Skipped:
    """Stands in for an object beside the weights, so that its own class is never called."""

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, _: Any) -> None:
        pass


#: What training scripts keep beside their weights: logs, scores and options.
_STAND_INS: list[Any] = [
    (OrderedDict, "mmengine.config.config.ConfigDict"),
    (_Skipped, "mmengine.logging.history_buffer.HistoryBuffer"),
    (_Skipped, "builtins.getattr"),  # How a HistoryBuffer names its methods.
    (_Skipped, "argparse.Namespace"),
    (_Skipped, "numpy.dtype"),
    (_Skipped, "numpy.ndarray"),
    *(
        (_Skipped, f"numpy.{core}.multiarray.{name}")
        for core in ("core", "_core")
        for name in ("_reconstruct", "scalar")
    ),
]


def read_checkpoint(path: Path) -> Any:
    """Load a ``.pth`` file that holds only tensors and plain data."""
    try:
        with path.open("rb") as file:
            if file.read(2) != b"PK":
                return read_old_format(path, {name: kind for kind, name in _STAND_INS})
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"wrong checksum in {damaged}")
            if any(name.endswith("/constants.pkl") for name in archive.namelist()):
                raise pickle.UnpicklingError("a TorchScript program")
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise WeightsError(
            f"{path} is not a file of tensors and plain data, and loading it could run code. "
            "If you trust it, save its state dict alone with torch.save."
        ) from error
    except Exception as error:  # A damaged pickle can fail in any way.
        raise WeightsError(f"{path} is damaged ({error!r:.100}). Use another copy.") from error


def skipping_logs() -> AbstractContextManager[None]:
    """Lets ``read_checkpoint`` pass logs, NumPy values and options, as empty stand-ins."""
    return torch.serialization.safe_globals(_STAND_INS)
