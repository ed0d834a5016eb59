"""Which engine trains a run."""

from trainer.engines.base import Engine
from trainer.engines.cpu import CpuEngine
from wordkin.config import TrainConfig


def choose_engine(config: TrainConfig) -> type[Engine]:
    if config.engine == "torch" or config.objective == "softmax":
        from trainer.engines.reference import TorchEngine  # importing torch takes seconds, so only its engines do

        return TorchEngine
    return CpuEngine
