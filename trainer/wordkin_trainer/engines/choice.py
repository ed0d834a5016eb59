"""Which engine trains a run. Importing torch takes seconds, so only the engines that need it do."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from wordkin.config import TrainConfig
from wordkin.errors import BadInput, WordkinError
from wordkin_trainer.engines.base import Engine
from wordkin_trainer.engines.cpu.negative import CpuEngine


def choose_engine(config: TrainConfig) -> type[Engine]:
    """`device: auto` is the CPU: a default must be known to be right, and no engine has yet run on a real GPU."""
    by_autograd = config.engine == "torch" or config.objective == "softmax"
    if config.device != "cuda" and not by_autograd:
        return CpuEngine
    import torch

    from wordkin_trainer.engines.autograd.engine import CudaTorchEngine, TorchEngine

    if config.device != "cuda":
        return TorchEngine
    if not torch.cuda.is_available():
        cause = "PyTorch finds no GPU" if torch.version.cuda else "this build of PyTorch has no CUDA"
        raise BadInput(f"device is cuda, but {cause}. Use device cpu, or see docs/scaling.md.")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    if by_autograd:
        return CudaTorchEngine
    if not find_spec("triton"):
        raise BadInput("device is cuda, but Triton is not installed. Install it, or set engine to torch.")
    from wordkin_trainer.engines.gpu.negative import GpuEngine

    return GpuEngine


@contextmanager
def gpu_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not ((torch := sys.modules.get("torch")) and isinstance(error, torch.OutOfMemoryError)):
            raise
        raise WordkinError(
            "The GPU ran out of memory, and nothing was published. Lower dim, set max_vocab, or use device cpu."
        ) from error
