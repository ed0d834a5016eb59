"""The session model, by autograd."""

import torch
from torch import Tensor

from wordkin_trainer.engines.autograd.base import AutogradEngine
from wordkin_trainer.engines.tiling import Tiling, plan_session_tiles
from wordkin_trainer.model.network import Batch
from wordkin_trainer.model.objectives import SampledSoftmax
from wordkin_trainer.model.session_network import SessionModel
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.sampler import RowUsage


class AutogradSampledSoftmax(AutogradEngine):
    def plan(self, weights: Weights, usage: RowUsage) -> Tiling:
        return plan_session_tiles(weights, usage)

    def make_network(self, weights: Weights) -> SessionModel:
        bag_weights = torch.from_numpy(SampledSoftmax().bag_weights(self.hyper.ordered)).to(self.device)
        return SessionModel(self.matrices[0], bag_weights, SampledSoftmax.scale, weights.layout.subwords)

    def loss(self, batch: Batch, negatives: Tensor) -> Tensor:
        return self.network.loss(batch, negatives)
