"""The order of training samples."""

from collections.abc import Iterator, Sized
from itertools import count, islice

import numpy as np
from mmengine.dist import get_dist_info, sync_random_seed
from torch.utils.data import Sampler

from foanet_plugin.datasets.samples import Draw
from foanet_plugin.registry import DATA_SAMPLERS


@DATA_SAMPLERS.register_module()
class StreamSampler(Sampler[int]):
    """Shares one endless stream of shuffled epochs among the processes, which take turns.

    Each draw is a function of the seed and its position in the stream, so ``stream`` can begin
    anywhere at once. Iterating gives one epoch, for MMEngine's own loops.

    >>> sampler = StreamSampler("abc", shuffle=False, seed=0)
    >>> list(sampler), list(islice(sampler.stream(10**9), 4))
    ([0, 1, 2], [1, 2, 0, 1])
    """

    def __init__(self, dataset: Sized, shuffle: bool = True, seed: int | None = None) -> None:
        self.size, self.shuffle, self.epoch = len(dataset), shuffle, 0
        self.seed = sync_random_seed() if seed is None else seed
        self.rank, self.world_size = get_dist_info()

    def __len__(self) -> int:
        return -(-self.size // self.world_size)

    def __iter__(self) -> Iterator[int]:
        return islice(self.stream(self.epoch * self.size), len(self))

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch that iterating gives."""
        self.epoch = epoch

    def stream(self, start: int) -> Iterator[int]:
        """This process's draws, from a position on."""
        order, shuffled = np.arange(self.size), None
        for position in count(start + self.rank, self.world_size):
            epoch, offset = divmod(position, self.size)
            if self.shuffle and epoch != shuffled:
                order = np.random.default_rng([self.seed, 0, epoch]).permutation(self.size)
                shuffled = epoch
            draw = Draw(order[offset])
            draw.entropy = self.seed, 1, position
            yield draw
