"""PyTorch's ``.pth`` files."""

from foanet_plugin.pth.reading import read_checkpoint, skipping_logs

__all__ = ["read_checkpoint", "skipping_logs"]
