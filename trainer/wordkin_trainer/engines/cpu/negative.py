"""The default engine: threads that run the tile kernel on shared rows, without locks, as word2vec does."""

import threading

import numpy as np

from wordkin.arrays import Ints
from wordkin_trainer.engines.base import Engine
from wordkin_trainer.engines.cpu.negative_kernel import Scratch, StepOptions, train_tiles
from wordkin_trainer.engines.cpu.rows import row_type_of
from wordkin_trainer.engines.cpu.scratch import product_scratch
from wordkin_trainer.engines.cpu.steps import Matrices
from wordkin_trainer.engines.tiling import plan_tiles
from wordkin_trainer.model.hyperparameters import Hyperparameters
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.examples import Examples
from wordkin_trainer.sampling.sampler import RowUsage

TILE = 32  # examples; 16 is slower
_LARGE_TILE, _LARGE_VOCABULARY = 64, 10_000  # a tenth quicker, where so many examples seldom share a row
ROWS_PER_THREAD = 500  # on fewer, threads spend their time passing the same cache lines to and fro


class CpuNegative(Engine):
    name = "cpu"

    def __init__(self, weights: Weights, hyper: Hyperparameters, usage: RowUsage, threads: int) -> None:
        self.threads = min(threads, 1 + len(weights.w_out) // ROWS_PER_THREAD)
        is_sparse = weights.layout.words >= _LARGE_VOCABULARY and not weights.layout.has_subwords
        size = _LARGE_TILE if is_sparse else TILE
        self.tiling = tiling = plan_tiles(weights, hyper, usage, size=size, in_flight=size)
        self.weights, self._local = weights, threading.local()
        self._options = StepOptions(
            dim=weights.dim,
            blocks=weights.layout.blocks,
            negatives_per_pair=hyper.objective.negatives_per_pair,
            run_bits=tiling.run_bits,
            outlier_weight=tiling.outlier_weight,
            inputs_slide=hyper.architecture == "cbow",
            outputs_slide=not weights.layout.is_positional,
        )

    def train(self, examples: Examples, negatives: Ints, rate: float) -> float:
        weights, tiling = self.weights, self.tiling
        matrices = Matrices(w_in=weights.w_in, w_out=weights.w_out, damp_in=tiling.damp_in, damp_out=tiling.damp_out)
        longest = max(np.diff(examples.input_starts).max(), np.diff(examples.output_starts).max())
        scratch = self._scratch(rows=tiling.size * int(longest) + 1)
        return train_tiles(matrices, examples, negatives, self._options, rate, scratch, row_type_of(weights.w_in))

    def _scratch(self, rows: int) -> Scratch:
        """This thread's, with room for a tile that has `rows` inputs or outputs."""
        scratch: Scratch | None = getattr(self._local, "scratch", None)
        if scratch is None or len(scratch.upcoming_rows) < rows:
            tiling = self.tiling
            scratch = self._local.scratch = Scratch(
                **product_scratch(tiling, self.weights.w_in.shape[1], weights=(tiling.size, tiling.shared)),
                pair_scores=np.empty(rows, np.float32),
                pair_weights=np.ones(rows, np.float32),
                upcoming_rows=np.empty(rows, np.int32),
            )
        return scratch
