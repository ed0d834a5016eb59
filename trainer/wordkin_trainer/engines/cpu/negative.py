"""The default engine: threads that run the tile kernel on shared rows, without locks, as word2vec does."""

import threading
from math import prod

import numpy as np

from wordkin.arrays import Ints
from wordkin.kernels.simd import LANES
from wordkin_trainer.engines.base import Engine
from wordkin_trainer.engines.cpu.negative_kernel import Scratch, train_tiles
from wordkin_trainer.engines.tiling import Traffic, plan_tiles
from wordkin_trainer.model.weights import Weights, aligned
from wordkin_trainer.sampling.examples import Examples

TILE = 32
_ROWS_PER_THREAD = 500  # on fewer, threads spend their time passing the same cache lines to and fro


class CpuEngine(Engine):
    name = "cpu"

    def __init__(self, weights: Weights, traffic: Traffic, rate: float, threads: int) -> None:
        self.threads = min(threads, 1 + len(weights.w_out) // _ROWS_PER_THREAD)
        self.tiling = plan_tiles(traffic, rate, weights, TILE, TILE)
        self.weights, self._local = weights, threading.local()

    def train(self, examples: Examples, drawn: Ints, rate: float) -> float:
        (w_in, w_out, dim, blocks), tiling = self.weights, self.tiling
        longest = max(np.diff(examples.input_starts).max(), np.diff(examples.output_starts).max())
        arrays, scratch = (w_in, w_out, tiling.damp_in, tiling.damp_out), self._scratch(tiling.size * int(longest) + 1)
        like = (0,) * (w_in.shape[1] // LANES)
        return train_tiles(
            *arrays, examples, drawn, dim, blocks, tiling.negatives, tiling.run, rate, tiling.outliers, scratch, like
        )

    def _scratch(self, rows: int) -> Scratch:
        scratch: Scratch | None = getattr(self._local, "scratch", None)
        if scratch is None or len(scratch.rows_soon) < rows:
            size, shared, width = self.tiling.size, self.tiling.shared, self.weights.w_in.shape[1]
            shapes: list[tuple[int, ...]] = [(size, width), (size, width), (shared, width), (width, shared)]
            shapes += [(shared, width), (size, shared), (size, shared)]
            shapes.append(((size * width + shared * width + size * shared) // 2,))
            ends = np.cumsum(list(map(prod, shapes)))
            matrices = map(np.reshape, np.split(aligned(1, ends[-1])[0], ends[:-1]), shapes)
            lists = np.empty(rows, np.float32), np.ones(rows, np.float32), np.empty(rows, np.int32)
            scratch = self._local.scratch = Scratch._make((*matrices, *lists))
        return scratch
