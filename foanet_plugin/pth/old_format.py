"""Reads ``.pth`` files from before PyTorch 1.6, which PyTorch opens only by running their code.

Many released restoration models are such files. One is five pickles (a mark, a version, the system,
the content, and the order of its storages), and then each storage's length and values.
"""

import pickle
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import torch
from torch import Tensor

_TYPES = dict(
    Double="<f8", Float="<f4", Half="<f2", Long="<i8", Int="<i4", Short="<i2", Byte="u1", Bool="?"
)


class _Place(NamedTuple):
    """Where a tensor lies. The pickles handle only these, and never a real tensor."""

    storage: str
    offset: int
    size: tuple[int, ...]
    stride: tuple[int, ...]


class _Reader(pickle.Unpickler):
    def __init__(self, file: BinaryIO, stand_ins: Mapping[str, Any]) -> None:
        super().__init__(file, encoding="latin1")  # Python 2's strings.
        self.types: dict[str, str] = {}
        self.known = {
            **stand_ins,
            **{f"torch.{name}Storage": code for name, code in _TYPES.items()},
            "collections.OrderedDict": OrderedDict,
            "_codecs.encode": lambda text, _: text.encode("latin1"),  # How bytes are pickled.
            "torch._utils._rebuild_tensor_v2": lambda *parts: _Place(*parts[:4]),
            "torch._utils._rebuild_tensor": lambda *parts: _Place(*parts),
            "torch._utils._rebuild_parameter": lambda place, *_: place,
        }

    def find_class(self, module: str, name: str) -> Any:
        if (found := self.known.get(f"{module}.{name}")) is None:
            raise pickle.UnpicklingError(f"{module}.{name} is not plain data")
        return found

    def persistent_load(self, saved: Any) -> str:
        _, code, key, _, _, view = saved
        if code not in _TYPES.values() or view is not None:
            raise pickle.UnpicklingError("not a plain storage")
        self.types[key] = code
        return str(key)


def read_old_format(path: Path, stand_ins: Mapping[str, Any]) -> Any:
    """The file's content, which may name only tensors, ordered dicts and ``stand_ins``."""
    with path.open("rb") as file:
        readers = [_Reader(file, stand_ins) for _ in range(5)]
        *_, content, order = [reader.load() for reader in readers]
        storages = {}
        for key in order:
            count, kind = int.from_bytes(file.read(8), "little"), np.dtype(readers[3].types[key])
            if file.tell() + count * kind.itemsize > path.stat().st_size:
                raise EOFError("cut short")
            storages[key] = torch.from_numpy(np.fromfile(file, kind, count))
    return _filled(content, storages)


def _filled(item: Any, storages: Mapping[str, Tensor]) -> Any:
    if isinstance(item, _Place):
        return storages[item.storage].as_strided(item.size, item.stride, item.offset)
    if isinstance(item, dict):
        return {key: _filled(value, storages) for key, value in item.items()}
    return item
