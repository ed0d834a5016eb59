"""Which engine trains a run. Importing torch takes 1.4 s, so only the engines that need it do."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pkgutil import resolve_name

from wordkin.config import TrainConfig
from wordkin.errors import BadInput, WordkinError
from wordkin_trainer.engines.base import Engine

# Each objective has a file of its name in `autograd`, and in `cpu` and `gpu` where it has a fast kernel.
ENGINES = {
    "negative": {"autograd": "AutogradNegative", "cpu": "CpuNegative", "gpu": "GpuNegative"},
    "softmax": {"autograd": "AutogradSoftmax"},
    "hierarchical": {"autograd": "AutogradHierarchical", "cpu": "CpuHierarchical"},
    "sampled_softmax": {"autograd": "AutogradSampledSoftmax", "cpu": "CpuSampledSoftmax"},
}


def choose_engine(config: TrainConfig, objective: str) -> type[Engine]:
    """`device: auto` is the CPU: a default must be known to be right, and no engine has yet run on a real GPU."""
    on_gpu, engines = config.device == "cuda", ENGINES[objective]
    kind = "gpu" if on_gpu else "cpu"
    if config.engine == "torch" or kind not in engines:
        kind = "autograd"
    if on_gpu:
        _select_gpu(needs_triton=kind == "gpu")
    engine = resolve_name(f"wordkin_trainer.engines.{kind}.{objective}:{engines[kind]}")
    return engine.on_gpu() if on_gpu and kind == "autograd" else engine


def _select_gpu(needs_triton: bool) -> None:
    import torch  # noqa: PLC0415 (1.4 s)

    if not torch.cuda.is_available():
        cause = "PyTorch finds no GPU" if torch.version.cuda else "this build of PyTorch has no CUDA"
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
