"""Gradient descent on `wordkin_trainer.model.network`, by autograd."""

import numpy as np
import torch
from torch import Tensor

from wordkin.arrays import Ints
from wordkin_trainer.engines.tensors import TensorEngine
from wordkin_trainer.engines.tiling import MAX_STEP, RUN, Traffic, member, plan_tiles
from wordkin_trainer.model.network import Batch, Word2Vec
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.examples import Examples, expand

_MOST_SCORES = 1 << 23  # in a batch of the full softmax


def make_batch(examples: Examples, chosen: Ints, device: str = "cpu") -> Batch:
    each = np.arange(len(chosen) + 1, dtype=np.int32)
    input_starts, inputs = expand(each, chosen, examples.input_starts, examples.inputs)
    output_starts, outputs = expand(each, chosen, examples.output_starts, examples.outputs)
    parts = inputs, input_starts, np.repeat(each[:-1], np.diff(output_starts)), outputs
    return Batch(*(torch.from_numpy(part).to(device, torch.int64) for part in parts))


class TorchEngine(TensorEngine):
    name, threads = "torch", 1

    def __init__(self, weights: Weights, traffic: Traffic, rate: float, threads: int) -> None:
        torch.set_num_threads(min(threads, 1 + weights.w_out.size // 500_000))
        # Autograd's cost for each step calls for large tiles, and a small vocabulary for small ones.
        size = int(np.clip(len(weights.w_out) // weights.blocks // 64, 4, 32)) * RUN
        if not traffic.negatives:
            size = min(size, max(1, _MOST_SCORES // len(weights.w_out) // RUN) * RUN)
        self.place(weights, plan_tiles(traffic, rate, weights, size, size))
        self.network = Word2Vec(self.matrices[0], self.matrices[1], weights.blocks)

    def train(self, examples: Examples, drawn: Ints, rate: float) -> float:
        total, count = torch.zeros((), dtype=torch.float64, device=self.device), len(examples.input_starts) - 1
        used = self.tiling.shared // self.network.blocks * self.network.blocks  # the rest is padding
        for tile, negatives in enumerate(torch.from_numpy(drawn).to(self.device, torch.int64)):
            chosen = member.py_func(tile, np.arange(self.tiling.size, dtype=np.int32), len(drawn), self.tiling.run)
            batch = make_batch(examples, chosen[chosen < count], self.device)
            if self.tiling.negatives:
                loss = self.network.negative_loss(batch, negatives[:used], self.tiling.negatives, self.tiling.outliers)
            else:
                loss = self.network.softmax_loss(batch)
            matrices = list(self.network.parameters())
            for matrix, gradient, damping in zip(
                matrices, torch.autograd.grad(loss, matrices), self.damping, strict=True
            ):
                _descend(matrix.data, gradient, damping, rate)
            total += loss.detach()
        return float(total)


class CudaTorchEngine(TorchEngine):
    name, device = "torch-cuda", "cuda"


def _descend(matrix: Tensor, gradient: Tensor, damping: Tensor, rate: float) -> None:
    rows: Tensor | slice = slice(None)
    if gradient.is_sparse:
        gradient = gradient.coalesce()
        rows, gradient = gradient.indices()[0], gradient.values()
    matrix[rows] -= gradient * torch.minimum(rate * damping[rows], MAX_STEP / gradient.norm(dim=1))[:, None]
