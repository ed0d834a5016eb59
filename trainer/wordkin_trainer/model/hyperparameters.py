"""The options that training itself needs, as plain values: a GPU machine runs the engines without pydantic."""

from typing import Literal, NamedTuple

from wordkin_trainer.model.objectives import NegativeSampling, Objective

Architecture = Literal["skipgram", "cbow", "session"]


class Hyperparameters(NamedTuple):
    objective: Objective = NegativeSampling()
    architecture: Architecture = "skipgram"
    window: int = 5
    epochs: int = 5
    sample: float = 1e-4
    learning_rate: float = 0.05
    noise_exponent: float = 0.75
    seed: int = 1
    ordered: bool = True  # whether a session's items have an order
