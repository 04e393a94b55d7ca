"""A network such as users bring: strides, BatchNorm, and results at several scales."""

import torch
from torch import nn
from torch.nn.functional import avg_pool2d


class UNet(nn.Module):
    REACH = 23

    def __init__(self, width=4, **statements):
        super().__init__()
        vars(self).update(statements)
        self.stem, self.norm = nn.Conv2d(3, width, 3, padding=1), nn.BatchNorm2d(width)
        self.down = nn.ModuleList(nn.Conv2d(width, width, 3, 2, 1) for _ in range(3))
        self.up = nn.ModuleList(nn.ConvTranspose2d(width, width, 4, 2, 1) for _ in range(3))
        self.head = nn.Conv2d(width, 3, 1)

    def forward(self, image):
        levels = [self.norm(self.stem(image)).relu()]
        for down in self.down:
            levels.append(down(levels[-1]).relu())
        x = levels.pop()
        for up in self.up:
            x = up(x) + levels.pop()
        result = 0.5 * image + 0.25 + 0.3 * self.head(x)
        return avg_pool2d(result, 2), result, avg_pool2d(result, 4)


def as_batch(image):
    return torch.tensor(image).permute(2, 0, 1)[None]


def as_image(batch):
    return batch[0].permute(1, 2, 0).detach().clamp(0, 1).numpy()
