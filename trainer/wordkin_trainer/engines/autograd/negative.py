"""Negative sampling, by autograd."""

from torch import Tensor

from wordkin_trainer.engines.autograd.base import AutogradEngine
from wordkin_trainer.model.network import Batch


class AutogradNegative(AutogradEngine):
    def loss(self, batch: Batch, negatives: Tensor) -> Tensor:
        used = len(negatives) - len(negatives) % self.network.blocks  # the rest is padding
        per_pair = self.hyper.objective.negatives_per_pair
        return self.network.negative_loss(batch, negatives[:used], per_pair, self.tiling.outlier_weight)
