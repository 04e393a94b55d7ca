"""Estimate depth and sky for a folder of clear photographs, so that haze can be laid on them.

A small head on DINOv2's features is fitted to NYU's depth and to CamVid's sky. Each map is a PNG
with the photograph's name and size: red is depth and green is sky. Needs ``transformers``.

    python tools/label_depth.py data/photos data/photos-depth
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate

from foanet_plugin.datasets import ImageFile
from foanet_plugin.datasets.sources.matching import images_in
from foanet_plugin.media.images import Picture, write_picture
from foanet_plugin.media.pixels import Pixels, convert, to_rgb
from foanet_plugin.networks.dark_channel import box_mean, guided_coefficients

GRID = 20, 15  # Patches of 14 pixels, across and down.
FINER = 2  # The head gives this many values along each side of a patch.
MEAN, SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


def features(encoder: Any, image: Pixels) -> Tensor:
    """A middle layer and the last one, ``768 x 15 x 20``."""
    small = cv2.resize(to_rgb(image), (14 * GRID[0], 14 * GRID[1]), interpolation=cv2.INTER_AREA)
    pixels = torch.from_numpy((convert(small, np.float32) - MEAN) / SPREAD).permute(2, 0, 1)
    with torch.no_grad():
        layers = encoder(pixels[None].to(encoder.dtype), output_hidden_states=True).hidden_states
        tokens = torch.cat([encoder.layernorm(layers[n])[0, 1:] for n in (6, 12)], 1)
    return tokens.T.unflatten(1, GRID[::-1]).float()


def labelled(encoder: Any, images: Path, labels: Path, step: int, border: int) -> list[Tensor]:
    """Stacked features, and the labels at the head's size."""
    maps, size, rows = images_in(labels), (FINER * GRID[0], FINER * GRID[1]), []
    for name, path in track(list(images_in(images).items())[::step], f"Reading {images}"):
        image, label = (ImageFile(file, border).read() for file in (path, maps[name]))
        small = cv2.resize(label[..., 0], size, interpolation=cv2.INTER_NEAREST_EXACT)
        rows.append((features(encoder, image), torch.from_numpy(small).float()))
    return [torch.stack(column) for column in zip(*rows, strict=True)]


def fit_head(encoder: Any, root: Path) -> nn.Module:
    """From features to the logarithm of depth, less its mean, and the logit of sky."""
    rooms, depths = labelled(encoder, root / "NYU/images", root / "NYU/depth", 4, 10)
    streets, classes = labelled(encoder, root / "CamVid/train", root / "CamVid/trainannot", 4, 0)
    head = nn.Sequential(
        *(nn.Dropout(0.2), nn.Conv2d(768, 64, 1), nn.GELU()),
        *(nn.Conv2d(64, 2 * FINER**2, 3, padding=1, padding_mode="replicate"), nn.PixelShuffle(2)),
    )
    optimizer = torch.optim.AdamW(head.parameters(), 2e-3, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, 600)
    for _ in track(range(schedule.total_iters), "Fitting"):
        inside, outside = torch.randint(len(rooms), [4]), torch.randint(len(streets), [2])
        depth, sky = head(torch.cat([rooms[inside], streets[outside]])).unbind(1)
        error = depth[:4] - depths[inside].clamp(min=1).log()
        is_sky = torch.cat([torch.zeros_like(error), (classes[outside] == 0).float()])
        loss = (error - error.mean((1, 2), keepdim=True)).abs().mean()
        optimizer.zero_grad()
        (loss + binary_cross_entropy_with_logits(sky, is_sky)).backward()
        optimizer.step()
        schedule.step()
    return head.eval()


@torch.no_grad()
def depth_map(head: nn.Module, encoded: Tensor, image: Pixels) -> Pixels:
    """The head's estimate, enlarged along the image's edges."""
    rough = interpolate(head(encoded[None]), image.shape[:2], mode="bilinear")
    guide = torch.from_numpy(convert(to_rgb(image), np.float32)[..., 2])[None, None]
    mean = partial(box_mean, radius=max(image.shape) // 48)

    def refined(values: Tensor) -> Pixels:
        a, b = guided_coefficients(guide, values[None], mean, 1e-3)
        return (a * guide + b)[0, 0].numpy()

    depth = np.exp(refined(rough[:, 0]))
    sky = (2 * refined(rough[:, 1].sigmoid()) - 0.5).clip(0, 1)
    depth = np.maximum(depth / np.quantile(depth, 0.98), sky)
    return convert(np.dstack([depth, sky, 0 * sky]), np.uint8)


def main() -> None:
    """Fit the head, and write a map for each photograph."""
    from transformers import AutoModel

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photographs", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--data-root", type=Path, default="data", help="holds NYU and CamVid")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    encoder = AutoModel.from_pretrained("facebook/dinov2-small", dtype=dtype)
    head = fit_head(encoder, arguments.data_root)
    for path in track(list(images_in(arguments.photographs).values()), "Labelling"):
        image = ImageFile(path).read()
        target = arguments.out / path.relative_to(arguments.photographs).with_suffix(".png")
        write_picture(target, Picture(depth_map(head, features(encoder, image), image)))


if __name__ == "__main__":
    main()
