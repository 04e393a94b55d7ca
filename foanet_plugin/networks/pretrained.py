"""Frozen ImageNet features, which tell a small network what it is looking at."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import hardsigmoid, hardswish, relu

from foanet_plugin.errors import FoanetError, require
from foanet_plugin.registry import MODELS

HUB_NAME = "timm/mobilenetv3_small_100.lamb_in1k"

#: For each stage, its blocks: expanded channels, output channels, kernel size, stride, gate size.
_STAGES = (
    ((16, 16, 3, 2, 8),),
    ((72, 24, 3, 2, 0), (88, 24, 3, 1, 0)),
    ((96, 40, 5, 2, 24), (240, 40, 5, 1, 64), (240, 40, 5, 1, 64)),
    ((120, 48, 5, 1, 32), (144, 48, 5, 1, 40)),
    ((288, 96, 5, 2, 72), (576, 96, 5, 1, 144), (576, 96, 5, 1, 144)),
)
_SAME_SIZE_FOLLOWS = 2  # The one stage whose features are not given out.


class _Block(nn.Module):
    """An inverted residual, with each batch normalisation folded into its convolution."""

    def __init__(
        self, given: int, shape: tuple[int, ...], activation: Callable[[Tensor], Tensor]
    ) -> None:
        super().__init__()
        wide, out, size, stride, gate = shape
        self.activation, self.residual = activation, stride == 1 and given == out
        self.expand = nn.Conv2d(given, wide, 1) if wide != given else None
        self.depthwise = nn.Conv2d(wide, wide, size, stride, size // 2, groups=wide)
        self.gate = None
        if gate:
            self.gate = nn.Sequential(nn.Conv2d(wide, gate, 1), nn.ReLU(), nn.Conv2d(gate, wide, 1))
        self.project = nn.Conv2d(wide, out, 1)

    def forward(self, x: Tensor) -> Tensor:
        y = self.activation(self.depthwise(self.activation(self.expand(x)) if self.expand else x))
        if self.gate:
            y = y * hardsigmoid(self.gate(y.mean((2, 3), keepdim=True)))
        return x + self.project(y) if self.residual else self.project(y)


@MODELS.register_module()
class MobileNetFeatures(nn.Module):
    """MobileNetV3-Small (Howard et al., 2019) without its classifier, at four ``strides``.

    A new run gets its values from the Hugging Face hub. After that they travel in the weights.

    >>> [x.shape[1:] for x in MobileNetFeatures()(torch.rand(1, 3, 64, 64))][::3]
    [torch.Size([16, 16, 16]), torch.Size([96, 2, 2])]
    """

    channels, strides = (16, 24, 48, 96), (4, 8, 16, 32)

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.stages, given = nn.Conv2d(3, 16, 3, 2, 1), nn.ModuleList(), 16
        for number, shapes in enumerate(_STAGES):
            self.stages.append(blocks := nn.Sequential())
            for shape in shapes:
                blocks.append(_Block(given, shape, relu if number < 2 else hardswish))
                given = shape[1]
        self.requires_grad_(False)

    def forward(self, image: Tensor) -> list[Tensor]:
        """Features of about unit size, finest first."""
        x = ((image - 0.45) / 0.226).contiguous(memory_format=torch.channels_last)
        x, features = hardswish(self.stem(x)), []
        for number, stage in enumerate(self.stages):
            x = stage(x)
            if number != _SAME_SIZE_FOLLOWS:
                features.append(x / 4)
        return features

    def init_weights(self) -> None:
        """Download the pretrained values, or take them from the hub's cache."""
        from safetensors.torch import load_file

        hub = require("huggingface_hub", "hub")
        try:
            path = hub.hf_hub_download(HUB_NAME, "model.safetensors")
        except OSError as error:
            raise FoanetError(
                f"Cannot download {HUB_NAME}: {error}. Connect once, or start from weights that "
                "hold these features, with --weights general."
            ) from error
        self.load_state_dict(_folded(load_file(path)))


def _folded(timm: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """A state dict for ``MobileNetFeatures``, from one in timm's layout."""
    state: dict[str, Tensor] = {}

    def put(ours: str, convolution: str, norm: str | None = None) -> None:
        weight, bias = timm[f"{convolution}.weight"], timm.get(f"{convolution}.bias")
        if norm:
            keys = "running_mean", "running_var", "weight", "bias"
            mean, variance, scale, shift = (timm[f"{norm}.{key}"] for key in keys)
            weight, bias = nn.utils.fuse_conv_bn_weights(
                weight, bias, mean, variance, 1e-5, scale, shift
            )
        assert bias is not None
        state.update({f"{ours}.weight": weight, f"{ours}.bias": bias})

    put("stem", "conv_stem", "bn1")
    for number, shapes in enumerate(_STAGES):
        names = dict(expand="conv_pw", depthwise="conv_dw", project="conv_pwl")
        names = names if number else dict(depthwise="conv_dw", project="conv_pw")
        for place, shape in enumerate(shapes):
            ours, theirs = f"stages.{number}.{place}", f"blocks.{number}.{place}"
            for n, (name, other) in enumerate(names.items(), 1):
                put(f"{ours}.{name}", f"{theirs}.{other}", f"{theirs}.bn{n}")
            if shape[-1]:
                put(f"{ours}.gate.0", f"{theirs}.se.conv_reduce")
                put(f"{ours}.gate.2", f"{theirs}.se.conv_expand")
    return state
