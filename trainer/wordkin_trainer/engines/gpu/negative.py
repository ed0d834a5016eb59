"""The Triton engine. W and W' stay on the GPU. The corpus doesn't: threads stream one shard each through it."""

import threading
from contextlib import nullcontext

import torch
import triton

from wordkin.arrays import Ints
from wordkin_trainer.engines.gpu.negative_kernel import train_tiles
from wordkin_trainer.engines.tensors import TensorEngine
from wordkin_trainer.engines.tiling import MAX_STEP, OUTLIER, Traffic, plan_in_flight, plan_tiles
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.examples import Examples


def shape(width: int) -> dict[str, int]:
    """A tile's rows stay in registers, so long rows get a smaller tile and more warps."""
    columns = triton.next_power_of_2(width)
    return {"TILE": 32 if columns <= 256 else 16, "COLUMNS": columns, "num_warps": min(16, max(4, columns // 32))}


class GpuEngine(TensorEngine):
    name, device = "triton", "cuda"

    def __init__(self, weights: Weights, traffic: Traffic, rate: float, threads: int) -> None:
        self._shape = shape(weights.w_in.shape[1])
        size = self._shape["TILE"]
        programs = plan_in_flight(traffic) // size
        self.threads = min(threads, programs, 16)
        self._programs = programs // self.threads
        self.place(weights, plan_tiles(traffic, rate, weights, size, programs * size))
        self._blocks, self._local = weights.blocks, threading.local()

    def train(self, examples: Examples, drawn: Ints, rate: float) -> float:
        w_in, w_out, tiling, programs = *self.matrices, self.tiling, min(self._programs, len(drawn))
        if w_in.is_cuda and not hasattr(self._local, "stream"):
            torch.cuda.set_device(w_in.device)
            self._local.stream = torch.cuda.Stream()
        with torch.cuda.stream(self._local.stream) if w_in.is_cuda else nullcontext():
            shard = [torch.from_numpy(part).to(w_in.device, non_blocking=True) for part in (*examples, drawn)]
            losses = torch.empty(programs, device=w_in.device)
            sizes = len(examples.input_starts) - 1, len(drawn), w_in.shape[1], len(w_out) // self._blocks, self._blocks
            tiles = tiling.shared, tiling.negatives, tiling.run
            steps = rate, MAX_STEP, float(OUTLIER), tiling.outliers
            train_tiles[(programs,)](w_in, w_out, *self.damping, *shard, losses, *sizes, *tiles, *steps, **self._shape)
            return float(losses.sum())
