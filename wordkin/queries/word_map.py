"""Lays a version's most frequent words out on a plane, so that neighbours lie together, and sorts them into clusters.

As in UMAP (McInnes et al., 2018), each word is pulled towards its nearest and pushed from words that are drawn at random.
"""

import numpy as np
from typing_extensions import TypedDict

from wordkin.arrays import Floats, Ints, normalized
from wordkin.queries.view import View
from wordkin.search.row_filter import RowFilter
from wordkin.system.cores import check_stop
from wordkin.system.simd import kernel

_NEIGHBORS, _PUSHES = 10, 5
_EPOCHS, _STAGES = 200, 10
_CLUSTERS, _CLUSTER_ROUNDS = 12, 15
_LONGEST_STEP = 4.0


class WordMap(TypedDict):
    """Each list has an entry for each word, the most frequent first. Only nearness means anything, and not the axes."""

    model: str
    words: list[str]
    x: list[float]
    y: list[float]
    clusters: list[int]


def word_map(view: View, limit: int) -> WordMap:
    rows = np.arange(min(limit, len(view.version)))
    units = view.index.unit_vectors(rows)
    nearest = view.index.nearest_rows(units, _NEIGHBORS, rows[:, None], RowFilter(len(rows)))
    centred = (units - units.mean(0)).astype(np.float32)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :2]
    places = np.pad(centred @ axes, ((0, 0), (0, 2 - axes.shape[1]))).astype(float)
    places *= 10 / (np.abs(places).max() or 1)
    for rates in np.split(np.linspace(1, 0, _EPOCHS, endpoint=False), _STAGES):
        check_stop()
        _settle(places, nearest, rates)
    x, y = places.round(3).T.tolist()
    words = view.version.vocabulary.at(rows.tolist())
    return WordMap(model=view.ref, words=words, x=x, y=y, clusters=_clusters(centred).tolist())


@kernel
def _settle(places: Floats, nearest: Ints, rates: Floats) -> None:
    np.random.seed(int(1000 * rates[0]))
    for rate in rates:
        for word in range(len(places)):
            for rank, other in enumerate(nearest[word]):
                if other < 0 or np.random.random() * (rank + 2) > 2:  # nearer neighbours pull more often
                    continue
                dx, dy = places[other, 0] - places[word, 0], places[other, 1] - places[word, 1]
                pull = rate * min(2 / (1 + dx * dx + dy * dy), 0.5)
                places[word, 0], places[word, 1] = places[word, 0] + pull * dx, places[word, 1] + pull * dy
                places[other, 0], places[other, 1] = places[other, 0] - pull * dx, places[other, 1] - pull * dy
                for _ in range(_PUSHES):
                    stranger = np.random.randint(len(places))
                    dx, dy = places[word, 0] - places[stranger, 0], places[word, 1] - places[stranger, 1]
                    square = dx * dx + dy * dy + 1e-3
                    push = rate * min(2 / (square * (1 + square)), _LONGEST_STEP / np.sqrt(square))
                    places[word, 0], places[word, 1] = places[word, 0] + push * dx, places[word, 1] + push * dy


def _clusters(vectors: Floats) -> Ints:
    """By k-means on cosines, numbered from the largest."""
    count = min(_CLUSTERS, len(vectors) // 10 + 1)
    centres = vectors[np.random.default_rng(0).choice(len(vectors), count, replace=False)]
    for _ in range(_CLUSTER_ROUNDS):
        clusters = (vectors @ normalized(centres).astype(np.float32).T).argmax(1)
        centres = (clusters == np.arange(count)[:, None]).astype(np.float32) @ vectors
    return np.argsort(np.argsort(-np.bincount(clusters, minlength=count), kind="stable"))[clusters]
