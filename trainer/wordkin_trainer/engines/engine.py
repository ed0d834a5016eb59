"""What the training loop asks of an engine, and which one trains a run. Only those that need torch import it."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pkgutil import resolve_name

from wordkin.arrays import Ints
from wordkin.errors import BadInput, WordkinError
from wordkin_trainer.engines.decay import Decay
from wordkin_trainer.engines.tiling import Tiling
from wordkin_trainer.model.objectives import Hyperparameters
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.sampler import Examples, RowUsage

# Each objective has an engine in `autograd`, and one in `cpu.engines` or `gpu` where it has a fast kernel.
_ENGINES = {
    "negative": {"autograd": "AutogradNegative", "cpu.engines": "CpuNegative", "gpu": "GpuNegative"},
    "softmax": {"autograd": "AutogradSoftmax"},
    "hierarchical": {"autograd": "AutogradHierarchical", "cpu.engines": "CpuHierarchical"},
    "sampled_softmax": {"autograd": "AutogradSampledSoftmax", "cpu.engines": "CpuSampledSoftmax"},
}


class Engine(ABC):
    """One objective's step on one kind of device."""

    name: str  # for the manifest
    tiling: Tiling
    threads: int  # that may call `train` at once

    @abstractmethod
    def __init__(self, weights: Weights, hyper: Hyperparameters, usage: RowUsage, threads: int) -> None: ...

    @abstractmethod
    def train(self, examples: Examples, negatives: Ints, rate: float) -> float:
        """Takes a step for each tile, and returns the summed loss.

        `negatives` is [tiles, tiling.shared], and `example_at` says which examples each tile has.
        """

    @abstractmethod
    def decay(self, decay: Decay, rate: float) -> None:
        """Takes one of an epoch's steps of weight decay, while no shard is being trained."""

    def to_host(self) -> None:  # noqa: B027
        """Brings the weights up to date, if the engine works on a copy."""


def choose_engine(objective: str, *, device: str, reference: bool) -> type[Engine]:
    """`device: auto` is the CPU: a default must be known to be right, and no engine has yet run on a real GPU."""
    on_gpu, engines = device == "cuda", _ENGINES[objective]
    kind = "gpu" if on_gpu else "cpu.engines"
    if reference or kind not in engines:
        kind = "autograd"
    if on_gpu:
        _select_gpu(needs_triton=kind == "gpu")
    engine = resolve_name(f"wordkin_trainer.engines.{kind}:{engines[kind]}")
    return engine.on_gpu() if on_gpu and kind == "autograd" else engine


_OLDEST_DRIVERS = {"11": "450", "12": "525", "13": "580"}  # by CUDA's major version


def _select_gpu(needs_triton: bool) -> None:
    import torch  # noqa: PLC0415 (1.4 s)

    if not torch.cuda.is_available():
        cause = "this build of PyTorch has no CUDA"
        if cuda := torch.version.cuda:
            driver = _OLDEST_DRIVERS.get(cuda.partition(".")[0], "of that release")
            cause = f"PyTorch finds no GPU. Its CUDA {cuda} needs NVIDIA's driver {driver} or newer"
        raise BadInput(f"device is cuda, but {cause}. Use device cpu, or see docs/scaling.md.")
    if needs_triton and not find_spec("triton"):
        raise BadInput("device is cuda, but Triton is not installed. Install it, or set engine to torch.")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())


@contextmanager
def gpu_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (triton := sys.modules.get("triton")) and isinstance(error, triton.OutOfResources):
            raise WordkinError(
                f"This GPU has too little {error.name} for that dim: the kernel needs {error.required:,}, and it has "
                f"{error.limit:,}. Nothing was published. Lower dim, or set engine to torch or device to cpu."
            ) from error
        if not ((torch := sys.modules.get("torch")) and isinstance(error, torch.OutOfMemoryError)):
            raise
        raise WordkinError(
            "The GPU ran out of memory, and nothing was published. Lower dim, set max_vocab, or use device cpu."
        ) from error
