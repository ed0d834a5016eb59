"""Gradient descent on `model.network`, by autograd, for any of its losses."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from wordkin.arrays import Ints
from wordkin_trainer.corpus.tokens import expand
from wordkin_trainer.engines.tensors import TensorEngine
from wordkin_trainer.engines.tiling import MAX_STEP, Tiling, example_at, plan_tiles
from wordkin_trainer.model.hyperparameters import Hyperparameters
from wordkin_trainer.model.network import Batch, Word2Vec
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.examples import RUN, Examples
from wordkin_trainer.sampling.sampler import RowUsage

_NUMBERS_PER_THREAD = 500_000  # of W'; on fewer, torch's threads cost more than they give
_WORDS_PER_RUN = 64  # a small vocabulary needs small tiles, or its rows overshoot


def make_batch(examples: Examples, chosen: Ints, device: str = "cpu") -> Batch:
    each = np.arange(len(chosen) + 1, dtype=np.int32)
    input_starts, inputs = expand(each, chosen, examples.input_starts, examples.inputs)
    output_starts, outputs = expand(each, chosen, examples.output_starts, examples.outputs)
    parts = inputs, input_starts, np.repeat(each[:-1], np.diff(output_starts)), outputs
    return Batch(*(torch.from_numpy(part).to(device, torch.int64) for part in parts))


class AutogradEngine(TensorEngine):
    name, threads = "torch", 1

    def __init__(self, weights: Weights, hyper: Hyperparameters, usage: RowUsage, threads: int) -> None:
        torch.set_num_threads(
            min(
                threads, 1 + weights.layout.words * weights.layout.blocks * weights.w_in.shape[1] // _NUMBERS_PER_THREAD
            )
        )
        self.hyper = hyper
        self.place(weights, self.plan(weights, usage))
        self.network = self.make_network(weights)

    @classmethod
    def on_gpu(cls) -> type[Self]:
        return type(cls.__name__, (cls,), {"name": "torch-cuda", "device": "cuda"})

    def make_network(self, weights: Weights) -> Any:
        return Word2Vec(self.matrices[0], self.matrices[1], weights.layout.blocks)

    def plan(self, weights: Weights, usage: RowUsage) -> Tiling:
        size = self.tile_size(weights)
        return plan_tiles(weights, self.hyper, usage, size=size, in_flight=size)

    def tile_size(self, weights: Weights) -> int:
        """Autograd's cost for each step calls for large tiles."""
        return int(np.clip(weights.layout.words // _WORDS_PER_RUN, 4, 32)) * RUN

    @abstractmethod
    def loss(self, batch: Batch, negatives: Tensor) -> Tensor: ...

    def train(self, examples: Examples, negatives: Ints, rate: float) -> float:
        total, matrices = torch.zeros((), dtype=torch.float64, device=self.device), list(self.network.parameters())
        slots = np.arange(self.tiling.size, dtype=np.int32)
        for tile, rows in enumerate(torch.from_numpy(negatives).to(self.device, torch.int64)):
            chosen = example_at.py_func(tile, slots, len(negatives), self.tiling.run_bits)
            loss = self.loss(make_batch(examples, chosen[chosen < examples.size], self.device), rows)
            gradients = torch.autograd.grad(loss, matrices)
            for matrix, gradient, damping in zip(matrices, gradients, self.damping, strict=False):  # W' may be W
                _descend(matrix.data, gradient, damping, rate)
            total += loss.detach()
        return float(total)


def _descend(matrix: Tensor, gradient: Tensor, damping: Tensor, rate: float) -> None:
    rows: Tensor | slice = slice(None)
    if gradient.is_sparse:
        gradient = gradient.coalesce()
        rows, gradient = gradient.indices()[0], gradient.values()
    matrix[rows] -= gradient * torch.minimum(rate * damping[rows], MAX_STEP / gradient.norm(dim=1))[:, None]
