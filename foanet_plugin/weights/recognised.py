"""Other people's released weights, whose network spandrel recognises from the tensors alone."""

import logging
from typing import Any

import torch
from torch import Tensor, nn

from foanet_plugin.errors import FoanetError, WeightsError, require
from foanet_plugin.weights.channels import channel_by_channel

log = logging.getLogger(__name__)


class UnrecognisedError(WeightsError):
    """spandrel does not know the network, or is not installed."""


class RecognisedNetwork(nn.Module):
    """A spandrel model, which sees to its own padding and range of values."""

    def __init__(self, descriptor: Any) -> None:
        super().__init__()
        self.descriptor, self.model = descriptor, descriptor.model
        self.architecture = descriptor.architecture.name
        self.size_multiple = descriptor.size_requirements.multiple_of
        self.strategy = "whole" if descriptor.tiling.name == "INTERNAL" else "tiled"

    def forward(self, image: Tensor) -> Tensor:
        if self.descriptor.input_channels == 1:
            return channel_by_channel(self.descriptor, image)
        if self.architecture == "MixDehazeNet":  # It learnt on [-1, 1]; spandrel feeds it [0, 1].
            return self.model(2 * image - 1) / 2 + 0.5
        return self.descriptor(image)


def recognise(state: dict[str, Tensor], source: str) -> RecognisedNetwork:
    """The loaded network. spandrel is given tensors, never the file, which it would unpickle."""
    try:
        spandrel = require("spandrel", "spandrel")
    except (FoanetError, RuntimeError) as error:  # RuntimeError: torchvision is for another torch.
        raise UnrecognisedError(
            f"If it holds a published network's weights, spandrel may know it. {error}"
        ) from error
    try:
        with torch.random.fork_rng(devices=[]):
            model = spandrel.ModelLoader().load_from_state_dict(dict(state))
    except Exception as error:  # A near match can fail anywhere in its architecture's loader.
        raise UnrecognisedError("It is not a network that spandrel knows.") from error
    name, channels = model.architecture.name, (model.input_channels, model.output_channels)
    if model.scale != 1:
        raise WeightsError(
            f"{source} is a {name} that enlarges {model.scale} times. Use weights of scale 1."
        )
    if model.purpose != "Restoration" or channels not in ((1, 1), (3, 3)):
        raise WeightsError(
            f"{source} is a {name} for {model.purpose}, from {channels[0]} channels to "
            f"{channels[1]}. Use weights that restore grey or RGB images."
        )
    log.info("%s holds a %s, which spandrel builds.", source, name)
    return RecognisedNetwork(model).eval()
