"""What the training loop asks of an engine."""

from abc import ABC, abstractmethod

from wordkin.arrays import Ints
from wordkin_trainer.engines.tiling import Tiling
from wordkin_trainer.model.hyperparameters import Hyperparameters
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.examples import Examples
from wordkin_trainer.sampling.sampler import RowUsage


class Engine(ABC):
    """One objective's step on one kind of device."""

    name: str  # for the manifest
    tiling: Tiling
    threads: int  # that may call `train` at once

    @abstractmethod
    def __init__(self, weights: Weights, hyper: Hyperparameters, usage: RowUsage, threads: int) -> None: ...

    @abstractmethod
    def train(self, examples: Examples, negatives: Ints, rate: float) -> float:
        """Takes a step for each tile, and returns the summed loss.

        `negatives` is [tiles, tiling.shared], and `example_at` says which examples each tile has.
        """

    def to_host(self) -> None:  # noqa: B027
        """Brings the weights up to date, if the engine works on a copy."""
