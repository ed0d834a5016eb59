"""What the engines that work on torch tensors share."""

import torch

from wordkin_trainer.engines.base import Engine
from wordkin_trainer.engines.tiling import Tiling
from wordkin_trainer.model.weights import Weights


class TensorEngine(Engine):
    """On the CPU its tensors are the weights' own memory. On a GPU they are a copy."""

    device = "cpu"

    def place(self, weights: Weights, tiling: Tiling) -> None:
        self.tiling, self._host = tiling, [torch.from_numpy(matrix) for matrix in weights.matrices]
        self.matrices = [matrix.to(self.device) for matrix in self._host]
        self.damping = [torch.from_numpy(factors).to(self.device) for factors in (tiling.damp_in, tiling.damp_out)]

    def to_host(self) -> None:
        for host, matrix in zip(self._host, self.matrices, strict=True):
            if matrix is not host:
                host.copy_(matrix)
