import os
import subprocess
import sys

import pytest

from tests.harness.parity import MODELS, decay_error, session_step_errors, step_errors
from tests.harness.planted import Cell, gensim_purity, mean_of_seeds, wordkin_purity
from wordkin_trainer.engines.autograd import AutogradHierarchical, AutogradNegative, AutogradSampledSoftmax
from wordkin_trainer.engines.cpu.engines import CpuHierarchical, CpuNegative, CpuSampledSoftmax

# words, window, negatives, dim, sample, line length, Zipf counts
CELLS = [
    Cell(8, 1, 1, 3, 0, 3, False),
    Cell(8, 5, 5, 100, 0, 200, False),
    Cell(8, 50, 25, 3, 0, 200, True),
    Cell(8, 50, 25, 300, 1e-3, 200, False),
    Cell(8, 5, 25, 100, 1e-3, 3, True),
    Cell(40, 1, 25, 100, 0, 200, True),
    Cell(40, 5, 5, 300, 0, 200, False),
    Cell(40, 5, 1, 3, 1e-3, 200, True),
    Cell(40, 50, 1, 100, 0, 200, False),
    Cell(40, 50, 5, 100, 1e-3, 200, True),
    Cell(40, 50, 25, 300, 0, 3, False),
    Cell(400, 1, 5, 100, 0, 200, False),
    Cell(400, 5, 5, 100, 1e-3, 3, True),
    Cell(400, 5, 25, 3, 0, 200, True),
    Cell(400, 5, 25, 300, 0, 3, False),
    Cell(400, 50, 5, 100, 1e-3, 200, True),
    Cell(400, 50, 1, 3, 0, 200, False),
    Cell(4000, 1, 1, 300, 0, 3, True),
    Cell(4000, 5, 5, 100, 1e-3, 200, True),
    Cell(4000, 1, 5, 3, 1e-3, 200, False),
]


@pytest.mark.parametrize("engine", [CpuNegative, AutogradNegative])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("dim", "length"), [(3, 5), (100, 200), (300, 70)])
def test_a_step_is_autograds(engine, model, dim, length):
    assert max(step_errors(engine, dim, length, **MODELS[model])) < 0.01


@pytest.mark.parametrize("engine", [CpuHierarchical, AutogradHierarchical])
@pytest.mark.parametrize("model", ["skipgram", "cbow", "subwords"])
@pytest.mark.parametrize(("dim", "length"), [(3, 5), (100, 200)])
def test_a_step_down_the_tree_is_autograds(engine, model, dim, length):
    assert max(step_errors(engine, dim, length, tree=True, **MODELS[model])) < 0.01


@pytest.mark.parametrize("engine", [CpuNegative, AutogradNegative])
@pytest.mark.parametrize("model", MODELS)
def test_a_step_of_weight_decay_is_autograds(engine, model):
    assert decay_error(engine, 100, **MODELS[model]) < 1e-4


@pytest.mark.parametrize("engine", [CpuHierarchical, AutogradHierarchical])
def test_a_trees_step_of_weight_decay_is_autograds(engine):
    assert decay_error(engine, 100, tree=True) < 1e-4


@pytest.mark.parametrize("engine", [CpuSampledSoftmax, AutogradSampledSoftmax])
@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize(("dim", "length", "items"), [(3, 5, 4), (100, 200, 50), (100, 900, 2000)])
def test_a_session_models_step_is_autograds(engine, ordered, dim, length, items):
    assert max(session_step_errors(engine, dim, length, items, ordered)) < 0.02


@pytest.mark.parametrize("engine", [CpuSampledSoftmax, AutogradSampledSoftmax])
def test_a_step_with_item_features_is_autograds(engine):
    assert max(session_step_errors(engine, 100, 900, 2000, features=30)) < 0.02


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="AVX2 is an x86 instruction set")
def test_a_step_is_autograds_with_avx2_alone():
    script = (
        "from tests.trainer.test_engines import *\n"
        "assert max(step_errors(CpuNegative, 100) + session_step_errors(CpuSampledSoftmax, 100)) < 0.01"
    )
    avx2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    subprocess.run([sys.executable, "-c", script], env=os.environ | avx2, check=True)


@pytest.mark.parametrize("cell", CELLS, ids=str)
def test_neighbours_keep_to_their_topic_as_gensims_do(cell):
    assert mean_of_seeds(wordkin_purity, cell) >= mean_of_seeds(gensim_purity, cell) - 0.05


@pytest.mark.parametrize("cell", CELLS[1:17:3], ids=str)
def test_cbow_neighbours_keep_to_their_topic_as_gensims_do(cell):
    assert mean_of_seeds(wordkin_purity, cell, cbow=True) >= mean_of_seeds(gensim_purity, cell, cbow=True) - 0.05


def test_one_slow_epoch_already_finds_the_topics():
    """From a W' of zeros, as in gensim, about a third of the neighbours keep to their topic."""
    cell = Cell(words=4000, window=5, negatives=1, dim=100, sample=1e-3, line=200, zipf=True)
    assert mean_of_seeds(wordkin_purity, cell, epochs=1, rate=0.01) > 0.9
