"""The session model on the CPU: threads that run its tile kernel on shared rows, without locks."""

import threading

import numpy as np

from wordkin.arrays import Ints
from wordkin_trainer.engines.base import Engine
from wordkin_trainer.engines.cpu.negative import ROWS_PER_THREAD
from wordkin_trainer.engines.cpu.rows import row_type_of
from wordkin_trainer.engines.cpu.sampled_softmax_kernel import Items, Scratch, train_tiles
from wordkin_trainer.engines.cpu.scratch import product_scratch
from wordkin_trainer.engines.tiling import plan_session_tiles
from wordkin_trainer.model.hyperparameters import Hyperparameters
from wordkin_trainer.model.objectives import SampledSoftmax
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.examples import Examples
from wordkin_trainer.sampling.sampler import RowUsage


class CpuSampledSoftmax(Engine):
    name = "cpu"

    def __init__(self, weights: Weights, hyper: Hyperparameters, usage: RowUsage, threads: int) -> None:
        self.threads = min(threads, 1 + weights.layout.words // ROWS_PER_THREAD)
        self.tiling, self._weights, self._local = plan_session_tiles(weights, usage), weights, threading.local()
        self._bag_weights = SampledSoftmax().bag_weights(hyper.ordered)

    def train(self, examples: Examples, negatives: Ints, rate: float) -> float:
        w, size = self._weights.w_in, self.tiling.size
        if not hasattr(self._local, "scratch"):
            pieces = product_scratch(self.tiling, w.shape[1], inverse_lengths=(size,), true_scores=(size,))
            self._local.scratch = Scratch(**pieces, upcoming_rows=np.empty(size, np.int32))
        features = self._weights.layout.subwords
        return train_tiles(
            Items(w=w, starts=features.starts, parts=features.parts, damping=self.tiling.damp_in),
            examples,
            negatives,
            fading=self._bag_weights,
            dim=self._weights.dim,
            scale=SampledSoftmax.scale,
            learning_rate=rate,
            scratch=self._local.scratch,
            row_type=row_type_of(w),
        )
