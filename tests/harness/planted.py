"""Corpora with planted topics, on which a trainer that has gone unstable shows at once."""

import itertools
from functools import cache
from typing import NamedTuple

import numpy as np

from wordkin_trainer.corpus.tokens import LINE_END
from wordkin_trainer.engines.cpu.engines import CpuNegative
from wordkin_trainer.loop import TrainingLoop
from wordkin_trainer.model.objectives import Hyperparameters, NegativeSampling
from wordkin_trainer.model.weights import RowLayout, word2vec_weights
from wordkin_trainer.sampling.windows import WindowSampler

SEEDS = (1, 2, 3)
EPOCHS, RATE = 5, 0.05


class Cell(NamedTuple):
    words: int
    window: int
    negatives: int
    dim: int
    sample: float
    line: int
    zipf: bool

    @property
    def topics(self):
        return {8: 2, 40: 4, 400: 10}.get(self.words, 40)

    def __str__(self):
        return "-".join(f"{name}={value}" for name, value in self._asdict().items())


GRID = [
    Cell(*values)
    for values in itertools.product(
        (8, 40, 400, 4000), (1, 5, 50), (1, 5, 25), (3, 100, 300), (0, 1e-3), (200, 3), (False, True)
    )
]


def corpus(cell, seed):
    """[lines, tokens]. The word w belongs to topic w % topics, and a tenth of a line's words stray from its topic."""
    rng, size = np.random.default_rng(seed), cell.words // cell.topics
    shape = max(20_000, 50 * cell.words) // cell.line, cell.line
    chances = 1 / np.arange(1, size + 1) if cell.zipf else np.ones(size)
    topics = np.where(
        rng.random(shape) < 0.1, rng.integers(cell.topics, size=shape), rng.integers(cell.topics, size=(shape[0], 1))
    )
    return rng.choice(size, shape, p=chances / chances.sum()) * cell.topics + topics


def purity(cell, words, vectors):
    """The share of nearest neighbours that keep to their word's topic."""
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = units @ units.T
    np.fill_diagonal(cosines, -np.inf)
    k, topic = min(10, cell.words // cell.topics - 1), np.asarray(words) % cell.topics
    return float((topic[np.argpartition(-cosines, k, axis=1)[:, :k]] == topic[:, None]).mean())


def wordkin_purity(cell, seed, engine=CpuNegative, threads=2, cbow=False, epochs=EPOCHS, rate=RATE):
    lines = corpus(cell, seed)
    words, ids, counts = np.unique(lines, return_inverse=True, return_counts=True)
    tokens = np.pad(ids, ((0, 0), (0, 1)), constant_values=LINE_END).astype(np.int32).ravel()
    hyper = Hyperparameters(
        objective=NegativeSampling(cell.negatives),
        cbow=cbow,
        window=cell.window,
        epochs=epochs,
        sample=cell.sample,
        learning_rate=rate,
        seed=seed,
    )
    layout = RowLayout(len(words))
    weights = word2vec_weights(layout, cell.dim, seed=seed, cbow=cbow)
    TrainingLoop(engine, weights, threads=threads).train(WindowSampler(tokens, layout, hyper, counts=counts))
    return purity(cell, words, weights.w_in)


def gensim_purity(cell, seed, cbow=False):
    from gensim.models import Word2Vec

    shared = {"window": cell.window, "negative": cell.negatives, "sample": cell.sample, "epochs": EPOCHS, "alpha": RATE}
    lines = corpus(cell, seed).astype(str).tolist()
    model = Word2Vec(lines, vector_size=cell.dim, sg=not cbow, min_count=1, seed=seed, workers=1, **shared)
    return purity(cell, list(map(int, model.wv.index_to_key)), model.wv.vectors)


@cache
def mean_of_seeds(measure, cell, **options):
    return float(np.mean([measure(cell, seed, **options) for seed in SEEDS]))
