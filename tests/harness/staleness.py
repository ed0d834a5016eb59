"""The CPU engine, made as stale as a GPU: every tile of a wave starts from the same weights, and their steps add up."""

import numpy as np
from scipy.sparse import csr_array

from wordkin_trainer.corpus.tokens import expand
from wordkin_trainer.engines.cpu.engines import TILE, CpuNegative
from wordkin_trainer.engines.engine import Engine
from wordkin_trainer.engines.tiling import example_at, plan_in_flight, plan_tiles
from wordkin_trainer.sampling.sampler import Examples


class StaleEngine(Engine):
    """Each tile gets its own copy of the rows that it touches. It doesn't do positional models."""

    name, threads = "stale", 1

    def __init__(self, weights, hyper, usage, threads):
        self.wave, self.weights = plan_in_flight(usage) // TILE, weights
        self.tiling = plan_tiles(weights, hyper, usage, size=TILE, in_flight=self.wave * TILE)
        self.cpu = CpuNegative(weights, hyper, usage, 1)

    def decay(self, decay, rate):
        for matrix, factors in zip(self.weights.matrices, decay.factors(self.tiling, rate), strict=True):
            matrix *= factors

    def train(self, examples, negatives, rate):
        return sum(self._wave(examples, negatives, first, rate) for first in range(0, len(negatives), self.wave))

    def _wave(self, examples, negatives, first, rate):
        tiles, slots, count = (
            np.arange(first, min(first + self.wave, len(negatives))),
            np.arange(TILE)[:, None],
            len(examples[0]) - 1,
        )
        chosen = example_at.py_func(tiles, slots, len(negatives), self.tiling.run_bits).ravel()
        owners = np.broadcast_to(np.arange(len(tiles)), (TILE, len(tiles))).ravel()
        order = np.argsort(chosen)[: np.count_nonzero(chosen < count)]
        chosen, owners, each = chosen[order].astype(np.int32), owners[order], np.arange(len(order) + 1, dtype=np.int32)
        (input_starts, inputs), (output_starts, outputs) = (
            expand(each, chosen, *examples[:2]),
            expand(each, chosen, *examples[2:]),
        )

        def private(rows, owner):
            keys, renamed = np.unique(rows.astype(np.int64) * len(tiles) + owner, return_inverse=True)
            return keys // len(tiles), renamed.astype(np.int32)

        in_rows, inputs = private(inputs, np.repeat(owners, np.diff(input_starts)))
        out_owners = np.append(np.repeat(owners, np.diff(output_starts)), np.repeat(tiles - first, negatives.shape[1]))
        out_rows, renamed = private(np.append(outputs, negatives[tiles]), out_owners)
        copies = self.weights._replace(w_in=self.weights.w_in[in_rows], w_out=self.weights.w_out[out_rows])
        tiling = self.tiling._replace(damp_in=self.tiling.damp_in[in_rows], damp_out=self.tiling.damp_out[out_rows])
        self.cpu.place(copies, tiling, threads=1)
        wave = Examples(input_starts, inputs, output_starts, renamed[: len(outputs)])
        loss = self.cpu.train(wave, renamed[len(outputs) :].reshape(len(tiles), -1), rate)
        for matrix, copy, rows in zip(self.weights.matrices, copies.matrices, (in_rows, out_rows), strict=True):
            distinct, starts, copied = np.unique(rows, return_index=True, return_counts=True)
            summing = csr_array((np.ones(len(rows), np.float32), np.arange(len(rows)), np.append(starts, len(rows))))
            matrix[distinct] += summing @ (copy - np.repeat(matrix[distinct], copied, axis=0))
        return loss
