"""Scores of a restored ``H x W x C`` image against its clean one."""

from foanet_plugin.metrics.protocol import Choices, Protocol

__all__ = ["Choices", "Protocol"]
