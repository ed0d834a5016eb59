"""The hierarchical softmax on the CPU: threads that run its tile kernel on shared rows, without locks."""

import threading

import numpy as np

from wordkin.arrays import Ints
from wordkin.system.simd import LANES
from wordkin_trainer.engines.base import Engine
from wordkin_trainer.engines.cpu.hierarchical_kernel import Paths, Scratch, train_tiles
from wordkin_trainer.engines.cpu.negative import ROWS_PER_THREAD, TILE
from wordkin_trainer.engines.cpu.rows import row_type_of
from wordkin_trainer.engines.cpu.scratch import product_scratch
from wordkin_trainer.engines.cpu.steps import Matrices
from wordkin_trainer.engines.tiling import plan_tiles
from wordkin_trainer.model.hyperparameters import Hyperparameters
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.examples import Examples
from wordkin_trainer.sampling.sampler import RowUsage

_TOP = 64  # nodes that a tile shares


class CpuHierarchical(Engine):
    name = "cpu"

    def __init__(self, weights: Weights, hyper: Hyperparameters, usage: RowUsage, threads: int) -> None:
        tree = weights.layout.tree
        assert tree
        self.threads = min(threads, 1 + len(weights.w_out) // ROWS_PER_THREAD)
        self.tiling = plan_tiles(weights, hyper, usage, size=TILE, in_flight=TILE)
        self._weights, self._local, self._longest_path = weights, threading.local(), int(np.diff(tree.starts).max())
        in_top = np.append(0, np.cumsum(tree.turns >> 1 < _TOP))[tree.starts]
        deep_starts = (tree.starts[:-1] + np.diff(in_top)).astype(np.int32)
        self._paths = Paths(starts=tree.starts, deep_starts=deep_starts, turns=np.pad(tree.turns, (0, LANES)))

    def train(self, examples: Examples, negatives: Ints, rate: float) -> float:
        weights, tiling = self._weights, self.tiling
        return train_tiles(
            Matrices(w_in=weights.w_in, w_out=weights.w_out, damp_in=tiling.damp_in, damp_out=tiling.damp_out),
            self._paths,
            examples,
            tiles=len(negatives),
            run_bits=tiling.run_bits,
            dim=weights.dim,
            learning_rate=rate,
            scratch=self._scratch(turns=int(np.diff(examples.output_starts).max()) * self._longest_path + LANES),
            row_type=row_type_of(weights.w_in),
        )

    def _scratch(self, turns: int) -> Scratch:
        """This thread's, with room for an example that has so many `turns`."""
        scratch: Scratch | None = getattr(self._local, "scratch", None)
        if scratch is None or len(scratch.deep_turns) < turns:
            tiling, width = self.tiling._replace(shared=_TOP), self._weights.w_in.shape[1]
            scratch = self._local.scratch = Scratch(
                **product_scratch(tiling, width, visits=(TILE, _TOP), ones=(TILE, _TOP)),
                deep_turns=np.empty(turns, np.int32),
                deep_scores=np.empty(turns, np.float32),
                deep_weights=np.ones(turns, np.float32),
                upcoming_rows=np.empty(TILE, np.int32),
            )
        return scratch
