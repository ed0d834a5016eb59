"""The full softmax, by autograd."""

from torch import Tensor

from wordkin_trainer.engines.autograd.base import AutogradEngine
from wordkin_trainer.model.network import Batch
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.examples import RUN

_MOST_SCORES = 1 << 23  # in a batch, which bounds its memory


class AutogradSoftmax(AutogradEngine):
    def tile_size(self, weights: Weights) -> int:
        return min(super().tile_size(weights), max(1, _MOST_SCORES // weights.layout.output_rows // RUN) * RUN)

    def loss(self, batch: Batch, negatives: Tensor) -> Tensor:
        return self.network.softmax_loss(batch)
