"""The default engines: threads that run a tile kernel on shared rows, without locks, as word2vec does."""

import threading
from math import prod

import numpy as np

from wordkin.arrays import Floats, Ints
from wordkin.system.simd import LANES
from wordkin_trainer.engines.cpu import hierarchical_kernel, negative_kernel, sampled_softmax_kernel
from wordkin_trainer.engines.cpu.rows import row_type_of
from wordkin_trainer.engines.cpu.steps import Matrices
from wordkin_trainer.engines.decay import Decay
from wordkin_trainer.engines.engine import Engine
from wordkin_trainer.engines.tiling import Tiling, plan_session_tiles, plan_tiles
from wordkin_trainer.model.objectives import Hierarchical, Hyperparameters, SampledSoftmax
from wordkin_trainer.model.weights import Weights, aligned
from wordkin_trainer.sampling.sampler import Examples, RowUsage

TILE = 32  # examples; 16 is slower
_LARGE_TILE, _LARGE_VOCABULARY = 64, 10_000  # a tenth quicker, where so many examples seldom share a row
_ROWS_PER_THREAD = 500  # on fewer, threads spend their time passing the same cache lines to and fro
_TOP = 64  # nodes of a tree that a tile shares


class CpuEngine(Engine):
    name = "cpu"

    def place(self, weights: Weights, tiling: Tiling, threads: int) -> None:
        self.weights, self.tiling, self._local = weights, tiling, threading.local()
        self.threads = min(threads, 1 + weights.layout.words * weights.layout.blocks // _ROWS_PER_THREAD)
        self._matrices = Matrices(*weights.matrices, damp_in=tiling.damp_in, damp_out=tiling.damp_out)
        self._row_type = row_type_of(weights.w_in)

    def decay(self, decay: Decay, rate: float) -> None:
        for matrix, factors in zip(self.weights.matrices, decay.factors(self.tiling, rate), strict=True):
            matrix *= factors

    def _product_scratch(self, shared: int, **further: tuple[int, ...]) -> dict[str, Floats]:
        """A thread's working memory for a tile's three products, as pieces of one block, so that they share few pages."""
        size, width = self.tiling.size, self.weights.w_in.shape[1]
        shapes: dict[str, tuple[int, ...]] = {
            "hidden": (size, width),
            "hidden_step": (size, width),
            "shared": (shared, width),
            "shared_transposed": (width, shared),
            "shared_step": (shared, width),
            "scores": (size, shared),
            **further,
            "packed": ((size * width + shared * width + size * shared) // 2,),
        }
        ends = np.cumsum(list(map(prod, shapes.values())))
        pieces = np.split(aligned(1, ends[-1])[0], ends[:-1])
        return {name: piece.reshape(shape) for (name, shape), piece in zip(shapes.items(), pieces, strict=True)}


class CpuNegative(CpuEngine):
    def __init__(self, weights: Weights, hyper: Hyperparameters, usage: RowUsage, threads: int) -> None:
        is_sparse = weights.layout.words >= _LARGE_VOCABULARY and not weights.layout.has_parts
        size = _LARGE_TILE if is_sparse else TILE
        self.place(weights, plan_tiles(weights, hyper, usage, size=size, in_flight=size), threads)
        self._options = negative_kernel.StepOptions(
            dim=weights.dim,
            blocks=weights.layout.blocks,
            negatives_per_pair=hyper.objective.negatives_per_pair,
            run_bits=self.tiling.run_bits,
            outlier_weight=self.tiling.outlier_weight,
            inputs_slide=hyper.cbow,
            outputs_slide=not weights.layout.is_positional,
        )

    def train(self, examples: Examples, negatives: Ints, rate: float) -> float:
        longest = max(np.diff(examples.input_starts).max(), np.diff(examples.output_starts).max())
        scratch = self._scratch(rows=self.tiling.size * int(longest) + 1)
        return negative_kernel.train_tiles(
            self._matrices, examples, negatives, self._options, rate, scratch, self._row_type
        )

    def _scratch(self, rows: int) -> negative_kernel.Scratch:
        """This thread's, with room for a tile that has `rows` inputs or outputs."""
        if not hasattr(self._local, "scratch") or len(self._local.scratch.upcoming_rows) < rows:
            self._local.scratch = negative_kernel.Scratch(
                **self._product_scratch(self.tiling.shared, weights=(self.tiling.size, self.tiling.shared)),
                pair_scores=np.empty(rows, np.float32),
                pair_weights=np.ones(rows, np.float32),
                upcoming_rows=np.empty(rows, np.int32),
            )
        return self._local.scratch


class CpuHierarchical(CpuEngine):
    def __init__(self, weights: Weights, hyper: Hyperparameters, usage: RowUsage, threads: int) -> None:
        assert isinstance(hyper.objective, Hierarchical)
        self.place(weights, plan_tiles(weights, hyper, usage, size=TILE, in_flight=TILE), threads)
        tree = hyper.objective.tree
        in_top = np.append(0, np.cumsum(tree.turns >> 1 < _TOP))[tree.starts]
        deep_starts = (tree.starts[:-1] + np.diff(in_top)).astype(np.int32)
        self._paths = hierarchical_kernel.Paths(tree.starts, deep_starts, turns=np.pad(tree.turns, (0, LANES)))
        self._longest_path = int(np.diff(tree.starts).max())

    def train(self, examples: Examples, negatives: Ints, rate: float) -> float:
        return hierarchical_kernel.train_tiles(
            self._matrices,
            self._paths,
            examples,
            tiles=len(negatives),
            run_bits=self.tiling.run_bits,
            dim=self.weights.dim,
            learning_rate=rate,
            scratch=self._scratch(turns=int(np.diff(examples.output_starts).max()) * self._longest_path + LANES),
            row_type=self._row_type,
        )

    def _scratch(self, turns: int) -> hierarchical_kernel.Scratch:
        """This thread's, with room for an example that has so many `turns`."""
        if not hasattr(self._local, "scratch") or len(self._local.scratch.deep_turns) < turns:
            self._local.scratch = hierarchical_kernel.Scratch(
                **self._product_scratch(_TOP, visits=(TILE, _TOP), ones=(TILE, _TOP)),
                deep_turns=np.empty(turns, np.int32),
                deep_scores=np.empty(turns, np.float32),
                deep_weights=np.ones(turns, np.float32),
                upcoming_rows=np.empty(TILE, np.int32),
            )
        return self._local.scratch


class CpuSampledSoftmax(CpuEngine):
    def __init__(self, weights: Weights, hyper: Hyperparameters, usage: RowUsage, threads: int) -> None:
        self.place(weights, plan_session_tiles(weights, usage), threads)
        self._bag_weights, features = SampledSoftmax().bag_weights(hyper.ordered), weights.layout.parts
        self._items = sampled_softmax_kernel.Items(
            w=weights.w_in, starts=features.starts, parts=features.rows, damping=self.tiling.damp_in
        )

    def train(self, examples: Examples, negatives: Ints, rate: float) -> float:
        if not hasattr(self._local, "scratch"):
            size = self.tiling.size
            pieces = self._product_scratch(self.tiling.shared, inverse_lengths=(size,), true_scores=(size,))
            self._local.scratch = sampled_softmax_kernel.Scratch(**pieces, upcoming_rows=np.empty(size, np.int32))
        return sampled_softmax_kernel.train_tiles(
            self._items,
            examples,
            negatives,
            fading=self._bag_weights,
            dim=self.weights.dim,
            scale=SampledSoftmax.scale,
            learning_rate=rate,
            scratch=self._local.scratch,
            row_type=self._row_type,
        )
