"""A model that is passed to another of the user's own processes, and how Wordkin's own start."""

import copy
import multiprocessing
import pickle
import shutil
import subprocess
import sys

import cloudpickle
import joblib
import numpy as np
import pytest

import wordkin
from tests.support import topical


def answers(model):
    return (
        ["t1w1" in model, "nope" in model, len(model), model.ref, model.words("t1", 3), model.unknown(["zzz"])],
        [
            model.neighbors("t1w1"),
            model.neighbors("t1w99"),
            model.context("t1w1"),
            model.analogy("t0w1", "t0w2", "t1w1"),
        ],
        model.neighbors_batch([word for word, _ in model.words(limit=300)]),
        [model.vector("t1w1").tolist(), model.embed("t1w1 t2w2").tolist(), model.matrix.flags.writeable],
    )


def in_pool(method):
    def ask(model, question=answers):
        with multiprocessing.get_context(method).Pool(1) as pool:
            return pool.apply_async(question, [model]).get(100)

    return ask


def in_joblib(model):
    """With every array over a kilobyte sent as a memory map."""
    return joblib.Parallel(n_jobs=2, max_nbytes=1000)([joblib.delayed(lambda: answers(model))()])[0]


WAYS = {
    "pickle": lambda model: answers(pickle.loads(pickle.dumps(model))),
    "pickle 5": lambda model: answers(pickle.loads(pickle.dumps(model, 5))),
    "cloudpickle": lambda model: cloudpickle.loads(cloudpickle.dumps(lambda: answers(model)))(),
    "deepcopy": lambda model: answers(copy.deepcopy(model)),
    "fork": in_pool("fork"),
    "spawn": in_pool("spawn"),
    "joblib": in_joblib,
}


@pytest.fixture(scope="module")
def storeless(tmp_path_factory):
    models = tmp_path_factory.mktemp("models")
    model = wordkin.train(topical(topics=60), models=models, progress=False, subwords=True, epochs=2)
    shutil.rmtree(models)
    return model


@pytest.mark.parametrize("way", WAYS)
def test_a_model_answers_the_same_in_another_process_with_no_store(storeless, way):
    expected = answers(storeless)
    assert WAYS[way](storeless) == expected


def embedding(model):
    return model.embed("서울에서 밥을 먹었다")


def test_a_korean_model_still_tokenizes_after_a_fork(train):
    model = train("서울은 한국의 수도이다.\n나는 서울에서 밥을 먹었다.\n", tokenizer="korean", epochs=1)
    assert np.array_equal(embedding(model), in_pool("fork")(model, embedding))


def test_our_own_processes_load_neither_pandas_nor_scipy_and_can_still_use_torchs_optimizers():
    program = """
import sys
from importlib.util import find_spec
from wordkin.system.processes import trim_start_and_exit
trim_start_and_exit()
assert find_spec("pandas") is None and find_spec("scipy") is None
import numba, pyarrow, torch
pyarrow.array([1])
torch.optim.SGD([torch.zeros(1, requires_grad=True)]).step()
assert not {"pandas", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
