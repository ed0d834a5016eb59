"""The order in which a corpus's shards are trained, and the learning rate of each."""

from typing import Any, NamedTuple

import numpy as np

from wordkin_trainer.model.objectives import Hyperparameters

_FEWEST_SHARDS = 32  # so that a small corpus is shuffled too, and its rate falls smoothly
_SMALLEST_SHARD, _LARGEST_SHARD = 1 << 10, 1 << 16  # tokens; a larger one's examples would leave the cache
_MOST_PAIRS = 1 << 21  # in a shard, which bounds its memory at a wide window
_LONG_RUN = 1e7  # tokens over all epochs


class Shard(NamedTuple):
    start: int
    stop: int
    seed: int
    rate: float
    is_near: bool = False  # whether this pass over it takes the near window


class Schedule:
    def __init__(
        self, hyper: Hyperparameters, *, own_tokens: int, corpus_tokens: int, rank: int = 0, first_epoch: int = 0
    ) -> None:
        """The rate falls once, from `first_epoch` to `hyper.epochs`."""
        self._first_epoch = first_epoch
        self._hyper, self._own_tokens, self._rank = hyper, own_tokens, rank
        shortness = float(np.clip(np.log10(_LONG_RUN / (corpus_tokens * hyper.epochs)), 0, 1))
        self._shortness = shortness if hyper.holds_rate else 0
        wanted = max(own_tokens // _FEWEST_SHARDS, _SMALLEST_SHARD)
        self.shard_size = min(wanted, _LARGEST_SHARD, _MOST_PAIRS // (2 * hyper.window))

    def shards(self, epoch: int) -> list[Shard]:
        """They depend on the seed and the epoch alone, so a resumed run gets the same ones."""
        rng = np.random.default_rng([self._hyper.seed, epoch, self._rank])
        starts = rng.permutation(np.arange(0, self._own_tokens, self.shard_size))
        stops, seeds = np.minimum(starts + self.shard_size, self._own_tokens), rng.integers(2**62, size=len(starts))
        rates = self.rate(epoch + np.arange(len(starts)) / len(starts))
        is_near = ((starts // self.shard_size + epoch) % 2 == 1) & (self._hyper.near_window > 0)
        return list(map(Shard, *(column.tolist() for column in (starts, stops, seeds, rates, is_near))))

    def rate(self, epochs_done: Any) -> Any:
        """A long run is limited by noise, and its rate falls in a straight line.

        A short one is limited by how far it gets, so it holds the rate for longer.
        """
        done = (epochs_done - self._first_epoch) / (self._hyper.epochs - self._first_epoch)
        straight, held = 1 - done, (1 - done**4) ** 2
        return self._hyper.learning_rate * ((1 - self._shortness) * straight + self._shortness * held)
