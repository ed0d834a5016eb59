"""What the training loop asks of an engine."""

from wordkin.arrays import Ints
from wordkin_trainer.engines.tiling import Tiling, Traffic
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.examples import Examples


class Engine:
    name: str
    tiling: Tiling
    threads: int  # that may call `train` at once

    def __init__(self, weights: Weights, traffic: Traffic, rate: float, threads: int) -> None:
        raise NotImplementedError

    def train(self, examples: Examples, drawn: Ints, rate: float) -> float:
        """Takes a step for each row of `drawn`, and returns the summed loss. `tiling.member` fills the tiles."""
        raise NotImplementedError

    def to_host(self) -> None:
        """Brings `weights` up to date, if the engine works on a copy."""
