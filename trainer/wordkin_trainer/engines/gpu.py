"""The Triton engine. W and W' stay on the GPU. The corpus doesn't: threads stream one shard each through it."""

import threading
from contextlib import nullcontext

import torch
import triton

from wordkin.arrays import Ints
from wordkin_trainer.engines.autograd import TensorEngine
from wordkin_trainer.engines.decay import Decay
from wordkin_trainer.engines.gpu_kernel import train_tiles
from wordkin_trainer.engines.tiling import MAX_STEP, plan_in_flight, plan_tiles
from wordkin_trainer.model.objectives import OUTLIER, Hyperparameters
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.sampler import Examples, RowUsage

_SHARED_BYTES_A_COLUMN = {32: 200, 16: 164}  # by the tile's size, as compiled
_MOST_STREAMS = 16  # threads that feed the GPU; more would only wait for the GIL


def shape(width: int, shared_memory: int) -> dict[str, int]:
    """A tile's rows stay in registers, so long rows get a smaller tile and more warps.

    Where even the smallest product on tensor cores would not fit in the device's `shared_memory`, it does without them.
    """
    columns = triton.next_power_of_2(width)
    tile, group = 32 if columns <= 256 else 16, 16
    if columns * _SHARED_BYTES_A_COLUMN[tile] > shared_memory:
        tile, group = 8, 1
    return {"TILE": tile, "COLUMNS": columns, "GROUP": group, "num_warps": min(16, max(4, columns // 32))}


class GpuNegative(TensorEngine):
    name, device = "triton", "cuda"

    def __init__(self, weights: Weights, hyper: Hyperparameters, usage: RowUsage, threads: int) -> None:
        self._shape = shape(weights.w_in.shape[1], self.shared_memory())
        size = self._shape["TILE"]
        programs = plan_in_flight(usage) // size
        self.threads = min(threads, programs, _MOST_STREAMS)
        self._programs = programs // self.threads
        self.place(weights, plan_tiles(weights, hyper, usage, size=size, in_flight=programs * size))
        self._layout, self._objective, self._local = weights.layout, hyper.objective, threading.local()

    @staticmethod
    def shared_memory() -> int:
        """The bytes that the device can give one program."""
        return triton.runtime.driver.active.utils.get_device_properties(torch.cuda.current_device())["max_shared_mem"]

    def train(self, examples: Examples, negatives: Ints, rate: float) -> float:
        (w_in, w_out), (damp_in, damp_out), programs = self.matrices, self.damping, min(self._programs, len(negatives))
        if w_in.is_cuda and not hasattr(self._local, "stream"):
            torch.cuda.set_device(w_in.device)
            self._local.stream = torch.cuda.Stream()
        with torch.cuda.stream(self._local.stream) if w_in.is_cuda else nullcontext():
            shard = {**examples._asdict(), "negatives": negatives}
            losses = torch.empty(programs, device=w_in.device)
            train_tiles[(programs,)](
                w_in=w_in,
                w_out=w_out,
                damp_in=damp_in,
                damp_out=damp_out,
                **{name: torch.from_numpy(rows).to(w_in.device, non_blocking=True) for name, rows in shard.items()},
                losses=losses,
                count=examples.size,
                tiles=len(negatives),
                width=w_in.shape[1],
                words=self._layout.words,
                blocks=self._layout.blocks,
                shared=self.tiling.shared,
                negatives_per_pair=self._objective.negatives_per_pair,
                run_bits=self.tiling.run_bits,
                rate=rate,
                max_step=MAX_STEP,
                outlier=float(OUTLIER),
                outlier_weight=self.tiling.outlier_weight,
                **self._shape,
            )
            return float(losses.sum())

    def decay(self, decay: Decay, rate: float) -> None:
        for matrix, factors in zip(self.matrices, decay.factors(self.tiling, rate), strict=True):
            matrix.mul_(torch.from_numpy(factors).to(matrix.device))
        if self.matrices[0].is_cuda:  # the threads' own streams don't wait for this one
            torch.cuda.synchronize()
