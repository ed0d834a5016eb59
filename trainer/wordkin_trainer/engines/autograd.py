"""Gradient descent on the reference networks, by autograd, with an engine for each loss."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from wordkin.arrays import Ints
from wordkin_trainer.corpus.tokens import expand
from wordkin_trainer.engines.decay import Decay
from wordkin_trainer.engines.engine import Engine
from wordkin_trainer.engines.tiling import MAX_STEP, Tiling, example_at, plan_session_tiles, plan_tiles
from wordkin_trainer.model.network import Batch, Word2Vec
from wordkin_trainer.model.objectives import Hierarchical, Hyperparameters, SampledSoftmax
from wordkin_trainer.model.session_network import SessionModel
from wordkin_trainer.model.tree import Tree
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.sampler import RUN, Examples, RowUsage

_NUMBERS_PER_THREAD = 500_000  # of W'; on fewer, torch's threads cost more than they give
_WORDS_PER_RUN = 64  # a small vocabulary needs small tiles, or its rows overshoot
_MOST_SCORES = 1 << 23  # in a batch, which bounds its memory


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


def make_batch(examples: Examples, chosen: Ints, device: str = "cpu") -> Batch:
    each = np.arange(len(chosen) + 1, dtype=np.int32)
    input_starts, inputs = expand(each, chosen, examples.input_starts, examples.inputs)
    output_starts, outputs = expand(each, chosen, examples.output_starts, examples.outputs)
    parts = inputs, input_starts, np.repeat(each[:-1], np.diff(output_starts)), outputs
    return Batch(*(torch.from_numpy(part).to(device, torch.int64) for part in parts))


class AutogradEngine(TensorEngine):
    name, threads = "torch", 1

    def __init__(self, weights: Weights, hyper: Hyperparameters, usage: RowUsage, threads: int) -> None:
        numbers = weights.layout.words * weights.layout.blocks * weights.w_in.shape[1]
        torch.set_num_threads(min(threads, 1 + numbers // _NUMBERS_PER_THREAD))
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

    def decay(self, decay: Decay, rate: float) -> None:
        matrices = list(self.network.parameters())
        penalty = self.network.penalty(*(torch.from_numpy(pull).to(self.device) for pull in decay.pulls))
        gradients = torch.autograd.grad(penalty / decay.steps, matrices)
        for matrix, gradient, damping in zip(matrices, gradients, self.damping, strict=True):
            matrix.data -= rate * damping[:, None] * gradient


def _descend(matrix: Tensor, gradient: Tensor, damping: Tensor, rate: float) -> None:
    rows: Tensor | slice = slice(None)
    if gradient.is_sparse:
        gradient = gradient.coalesce()
        rows, gradient = gradient.indices()[0], gradient.values()
    matrix[rows] -= gradient * torch.minimum(rate * damping[rows], MAX_STEP / gradient.norm(dim=1))[:, None]


class AutogradNegative(AutogradEngine):
    def loss(self, batch: Batch, negatives: Tensor) -> Tensor:
        used = len(negatives) - len(negatives) % self.network.blocks  # the rest is padding
        per_pair = self.hyper.objective.negatives_per_pair
        return self.network.negative_loss(batch, negatives[:used], per_pair, self.tiling.outlier_weight)


class AutogradSoftmax(AutogradEngine):
    def tile_size(self, weights: Weights) -> int:
        return min(super().tile_size(weights), max(1, _MOST_SCORES // weights.layout.output_rows // RUN) * RUN)

    def loss(self, batch: Batch, negatives: Tensor) -> Tensor:
        return self.network.softmax_loss(batch)


def as_turns(examples: Examples, tree: Tree) -> Examples:
    starts, turns = expand(examples.output_starts, examples.outputs, tree.starts, tree.turns)
    return examples._replace(output_starts=starts, outputs=turns)


class AutogradHierarchical(AutogradEngine):
    def train(self, examples: Examples, negatives: Ints, rate: float) -> float:
        assert isinstance(self.hyper.objective, Hierarchical)
        return super().train(as_turns(examples, self.hyper.objective.tree), negatives, rate)

    def loss(self, batch: Batch, negatives: Tensor) -> Tensor:
        return self.network.hierarchical_loss(batch)


class AutogradSampledSoftmax(AutogradEngine):
    def plan(self, weights: Weights, usage: RowUsage) -> Tiling:
        return plan_session_tiles(weights, usage)

    def make_network(self, weights: Weights) -> SessionModel:
        bag_weights = torch.from_numpy(SampledSoftmax().bag_weights(self.hyper.ordered)).to(self.device)
        return SessionModel(self.matrices[0], bag_weights, SampledSoftmax.scale, weights.layout.parts)

    def loss(self, batch: Batch, negatives: Tensor) -> Tensor:
        return self.network.loss(batch, negatives)
