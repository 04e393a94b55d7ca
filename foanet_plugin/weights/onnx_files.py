"""ONNX files as networks. ONNX Runtime runs them on the CPU, with its built-in operators only."""

import json
import os
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from foanet_plugin.errors import MediaError, WeightsError
from foanet_plugin.networks.contract import Contract, final_image
from foanet_plugin.shipping import session_options
from foanet_plugin.weights.channels import channel_by_channel

#: The metadata entry in which an exported graph keeps its network's statements, as JSON.
CONTRACT_KEY = "foanet_contract"

_TYPES = {
    "tensor(float)": "float32",
    "tensor(float16)": "float16",
    "tensor(double)": "float64",
    "tensor(uint8)": "uint8",
}
_LIVE_OUTPUTS = 6  # The peak, in units of the largest output of any one node.
_OTHER_SCALE = 16  # A mean this far outside [0, 1] is no overshoot.


class GraphNetwork(nn.Module):
    """A graph from image to image: 8-bit or in [0, 1], grey or RGB, channels first or last."""

    architecture, cpu_only = "an ONNX graph", True

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self._sessions: dict[int, Any] = {}
        inputs = self._session.get_inputs()
        shape = [n if isinstance(n, int) else None for n in inputs[0].shape] if inputs else []
        self._last = len(shape) == 4 and shape[1] not in (1, 3) and shape[3] in (1, 3)
        shape = [shape[axis] for axis in (0, 3, 1, 2)] if self._last else shape
        if not (
            len(inputs) == 1
            and inputs[0].type in _TYPES
            and len(shape) == 4
            and shape[0] in (None, 1)
            and shape[1] in (None, 1, 3)
            and (shape[2] is None) == (shape[3] is None)
        ):
            found = ", ".join(f"{each.type} {each.shape}" for each in inputs) or "nothing"
            raise WeightsError(
                f"{path} takes {found}. Export it with one input, 1 x 3 x H x W floats in [0, 1]."
            )
        self._input, self._dtype, self._grey = inputs[0].name, _TYPES[inputs[0].type], shape[1] == 1
        metadata = self._session.get_modelmeta().custom_metadata_map
        try:
            stated = Contract(**json.loads(metadata.get(CONTRACT_KEY, "{}")))
        except (ValueError, TypeError) as error:
            raise WeightsError(f"{path} has a damaged {CONTRACT_KEY}. Export it again.") from error
        self.task, self.size_multiple, self.reach = stated.task, stated.size_multiple, stated.reach
        self.strategy, self.fixed_size = stated.strategy, tuple(shape[2:]) if shape[2] else None

    def forward(self, image: Tensor) -> Tensor:
        restored = [
            channel_by_channel(self._restore, one) if self._grey else self._restore(one)
            for one in image.cpu().split(1)
        ]
        return torch.cat(restored).to(image.device)

    @cached_property
    def pixel_bytes(self) -> float | None:
        """How the largest intermediate result grows with the image, from a profile at two sizes."""
        sides = 128, 256
        with tempfile.TemporaryDirectory() as folder:
            session = self._open(profile=Path(folder, "profile"))
            try:
                for side in sides:
                    self._run(session, np.zeros((1, 1 if self._grey else 3, side, side)))
            except Exception:  # It takes other sizes only.
                return None
            finally:
                events = json.loads(Path(session.end_profiling()).read_bytes())
        sizes = [int(e["args"]["output_size"]) for e in events if "output_size" in e["args"]]
        small, large = sizes[: len(sizes) // 2], sizes[len(sizes) // 2 :]
        growth = max((b - a for a, b in zip(small, large, strict=False)), default=0)
        return _LIVE_OUTPUTS * growth / (sides[1] ** 2 - sides[0] ** 2)

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self), _sessions={})

    @property
    def _session(self) -> Any:
        """One for each process, since a session's threads do not survive a fork."""
        if os.getpid() not in self._sessions:
            self._sessions[os.getpid()] = self._open()
        return self._sessions[os.getpid()]

    def _open(self, profile: Path | None = None) -> Any:
        import onnxruntime

        options = session_options(torch.get_num_threads())
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # Sizes vary.
        if profile:
            options.enable_profiling, options.profile_file_prefix = True, str(profile)
        try:
            return onnxruntime.InferenceSession(self.path, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            raise WeightsError(
                f"ONNX Runtime cannot open {self.path} ({str(error).strip()[-200:]}). "
                "Use another copy, or export it again."
            ) from error

    def _run(self, session: Any, image: Any) -> Any:
        given = image.transpose(0, 2, 3, 1) if self._last else image
        given = np.rint(255 * given.clip(0, 1)) if self._dtype == "uint8" else given
        outputs = session.run(None, {self._input: np.ascontiguousarray(given, self._dtype)})
        images = [x for x in outputs if getattr(x, "ndim", 0) == 4]
        return final_image([x.transpose(0, 3, 1, 2) if self._last else x for x in images])

    def _restore(self, image: Tensor) -> Tensor:
        result = self._run(self._session, image.numpy())
        result = result.astype(np.float32, copy=False) / (255 if result.dtype == np.uint8 else 1)
        if result.mean() > _OTHER_SCALE:
            raise MediaError(
                f"{self.path} gives values up to {result.max():.0f}. Export it for [0, 1]."
            )
        return torch.from_numpy(result)
