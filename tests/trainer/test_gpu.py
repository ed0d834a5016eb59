"""What can be shown of the Triton engine without a GPU. `python -m benchmarks.gpu` does the rest."""

import os
import subprocess
import sys

import pytest
import torch

import wordkin
from tests.harness.planted import gensim_purity, mean_of_seeds, wordkin_purity
from tests.harness.staleness import StaleEngine
from tests.support import SENTENCE
from tests.trainer.test_engines import CELLS
from wordkin_trainer.engines.engine import gpu_errors

triton = pytest.importorskip("triton")

IN_THE_INTERPRETER = """
import sys
sys.modules.update(pydantic=None, fastapi=None)  # a GPU machine may have neither
import tests.harness.planted, wordkin.model
from tests.harness.parity import MODELS, decay_error, step_errors
from wordkin_trainer.engines.gpu import GpuNegative
GpuNegative.device, GpuNegative.shared_memory = "cpu", staticmethod(lambda: 99 * 1024)
for dim, options in [(3, {}), (512, {}), (1024, {}), (600, {"positional": True}), *((100, options) for options in MODELS.values())]:
    errors = step_errors(GpuNegative, dim, 70, **options)
    assert max(errors) < 0.02, (dim, options, errors)
    assert decay_error(GpuNegative, dim, **options) < 1e-4, (dim, options)
"""


def test_a_step_in_tritons_interpreter_is_autograds():
    subprocess.run([sys.executable, "-c", IN_THE_INTERPRETER], env=os.environ | {"TRITON_INTERPRET": "1"}, check=True)


@pytest.mark.parametrize("width", [128, 256, 512, 1024])
@pytest.mark.parametrize(
    ("architecture", "kilobytes"), [(75, 64), (86, 99), (89, 99), (90, 227)], ids=["T4", "A10", "L4", "H100"]
)
def test_the_compiled_kernel_fits_the_gpus_shared_memory(architecture, kilobytes, width):
    from triton.backends.compiler import GPUTarget

    from wordkin_trainer.engines.gpu import shape
    from wordkin_trainer.engines.gpu_kernel import train_tiles

    kinds = ["*fp32"] * 4 + ["*i32"] * 5 + ["*fp32"] + ["i32"] * 8 + ["fp32"] * 4 + ["constexpr"] * 3
    constants = shape(width, 1024 * kilobytes)
    options = {"num_warps": constants.pop("num_warps")}
    source = triton.compiler.ASTSource(train_tiles, dict(zip(train_tiles.arg_names, kinds, strict=True)), constants)
    compiled = triton.compile(source, target=GPUTarget("cuda", architecture, 32), options=options)
    assert compiled.metadata.shared <= 1024 * kilobytes
    assert "mma" in compiled.asm["ptx"] or architecture == 75 or (width, kilobytes) == (1024, 99)


@pytest.mark.parametrize("cell", CELLS, ids=str)
def test_a_gpus_staleness_leaves_neighbours_in_their_topic(cell):
    assert mean_of_seeds(wordkin_purity, cell, engine=StaleEngine) >= mean_of_seeds(gensim_purity, cell) - 0.05


def test_cuda_without_a_gpu_is_a_clear_error(train, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(wordkin.BadInput, match="device is cuda, but"):
        train(SENTENCE, device="cuda")


def test_running_out_of_gpu_memory_is_a_clear_error():
    with pytest.raises(wordkin.WordkinError, match="GPU ran out of memory"), gpu_errors():
        raise torch.OutOfMemoryError


def test_a_kernel_that_does_not_fit_is_a_clear_error():
    with pytest.raises(wordkin.WordkinError, match="too little shared memory for that dim"), gpu_errors():
        raise triton.OutOfResources(163_840, 65_536, "shared memory")
