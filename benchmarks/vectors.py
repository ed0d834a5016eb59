"""The two models that queries are timed on, each also in gensim's own format."""

import numpy as np
from gensim.models import KeyedVectors

import wordkin
from benchmarks.trainers import ours
from wordkin.store.publish import publish
from wordkin.store.registry import Store

SIZES = {"small": "68k x 100", "large": "1M x 300"}


def stored(bench, name):
    """The model, and the path of gensim's copy."""
    if not Store().versions(name):
        {"small": _small, "large": _large}[name](bench)
    model, path = wordkin.load(name), bench.work / f"{name}.kv"
    if not path.exists():
        keyed = KeyedVectors(model.dim)
        keyed.index_to_key, keyed.vectors = model.keys, np.array(model.matrix)
        keyed.key_to_index = {word: row for row, word in enumerate(keyed.index_to_key)}
        keyed.expandos["count"] = np.array(model.version.counts)
        np.save(path.with_suffix(".npy"), model.version.arrays["contexts"][0])
        keyed.save(str(path))
    return model, path


def _small(bench):
    ours(bench.corpus("wiki17m"), model="small")


def grown_model(bench, name, rows, dim):
    if not Store().versions(name):
        _large(bench, name, rows, dim, with_contexts=rows <= 1_000_000)
    return wordkin.load(name)


def _large(bench, name="large", rows=1_000_000, dim=300, with_contexts=True):
    """Each row is the sum of three rows of a trained model, so it has that model's spectrum and no near twins."""
    trained, rng = ours(bench.corpus("wiki17m"), dim=dim, epochs=2).model, np.random.default_rng(0)

    def grown(matrix):
        mean, result = matrix.mean(0), np.empty((rows, dim), np.float32)
        for part in np.array_split(result, 200):
            part[:] = mean + (matrix[rng.integers(len(matrix), size=(3, len(part)))] - mean).sum(0) / 3**0.5
        return result

    known, counts = trained.keys, 5 * rows // np.arange(1, rows + 1)
    words = [f"{known[row % len(known)]}{row // len(known) or ''}" for row in range(rows)]
    arrays = {"vectors": grown(trained.matrix), "counts": counts}
    if with_contexts:
        arrays["contexts"] = grown(trained.version.arrays["contexts"][0])[None]
        arrays["context_bias"] = np.log(counts, dtype=np.float32)
    publish(Store(), name, words, arrays, {part: trained.manifest[part] for part in ("tokenizer", "corpus")})


def some_words(model, count, seed=0):
    return model.version.vocabulary.at(np.random.default_rng(seed).choice(len(model), count, replace=False).tolist())
