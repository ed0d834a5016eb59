"""The two models that queries are timed on, each also in gensim's own format."""

import numpy as np
from gensim.models import KeyedVectors

import wordkin
from benchmarks.trainers import ours
from wordkin.release.publish import publish
from wordkin.store.catalog import Store

SIZES = {"small": "68k x 100", "large": "1M x 300"}


def stored(bench, name):
    """The model, and the path of gensim's copy."""
    if not Store().versions(name):
        {"small": _small, "large": _large}[name](bench)
    model, path = wordkin.load(name), bench.work / f"{name}.kv"
    if not path.exists():
        keyed = KeyedVectors(model.dim)
        keyed.index_to_key, keyed.vectors = model.lexicon.keys.all, np.array(model.matrix)
        keyed.key_to_index = {word: row for row, word in enumerate(keyed.index_to_key)}
        keyed.save(str(path))
    return model, path


def _small(bench):
    ours(bench.corpus("wiki17m"), model="small")


def _large(bench, rows=1_000_000):
    """Each row is the sum of three rows of a trained model, so it has that model's spectrum and no near twins."""
    trained, rng = ours(bench.corpus("wiki17m"), dim=300, epochs=2).model.matrix, np.random.default_rng(0)
    mean, vectors = trained.mean(0), np.empty((rows, 300), np.float32)
    for part in np.array_split(vectors, 200):
        part[:] = mean + (trained[rng.integers(len(trained), size=(3, len(part)))] - mean).sum(0) / 3**0.5
    facts = {"tokenizer": {"name": "whitespace", "lowercase": False, "phrases": False}}
    publish(Store(), "large", [f"w{row}" for row in range(rows)], {"vectors": vectors}, facts)


def some_words(model, count, seed=0):
    return model.lexicon.keys.at(np.random.default_rng(seed).choice(len(model), count, replace=False).tolist())
