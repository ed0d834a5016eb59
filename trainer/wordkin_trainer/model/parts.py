"""Rows of W that words share: their n-grams, or an item's features. They come after the words' own rows.

    a word's vector = the mean of its own row and its n-grams' rows
    an item's vector = its own row + the sum of its n features' rows / sqrt(n)

The root keeps that sum about as long as one row, however many features an item has.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats, Ints
from wordkin.system.simd import kernel
from wordkin.text.subwords import ngrams
from wordkin_trainer.corpus.item_features import ItemFeatures
from wordkin_trainer.corpus.tokens import expand

MOST_NGRAMS = 2_000_000  # as many as fastText has buckets


class Parts(NamedTuple):
    """The word `w` is made of the rows `rows[starts[w] : starts[w + 1]]`, its own first."""

    names: list[str]  # of the shared rows
    starts: Ints
    rows: Ints


NO_PARTS = Parts([], np.zeros(0, np.int32), np.zeros(0, np.int32))


def find_subwords(words: Sequence[str], inherited: Sequence[str] = ()) -> Parts:
    """N-grams are named and not hashed, so no two share a row. Past the limit, those in the fewest words go."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    for ngram in inherited:
        numbers[ngram]
    own = [np.array([-1, *map(numbers.__getitem__, ngrams(word))], np.int32) for word in words]
    flat = np.concatenate(own)
    uses = np.bincount(flat[flat >= 0], minlength=len(numbers))
    uses[: len(inherited)] = len(words) + 1
    kept = np.sort(np.argsort(-uses, kind="stable")[:MOST_NGRAMS])
    rows = np.full(len(numbers) + 1, -1, np.int32)
    rows[kept] = len(words) + np.arange(len(kept))
    parts = rows[flat]
    parts[flat < 0] = np.arange(len(words))
    starts = np.append(np.flatnonzero(flat[parts >= 0] < 0), np.count_nonzero(parts >= 0)).astype(np.int32)
    names = list(numbers)
    return Parts([names[at] for at in kept.tolist()], starts, parts[parts >= 0])


@kernel
def compose(w_in: Floats, starts: Ints, parts: Ints) -> Floats:
    """Each word's vector: the mean of its parts."""
    vectors = np.zeros((len(starts) - 1, w_in.shape[1]), np.float32)
    for word in range(len(vectors)):
        for row in parts[starts[word] : starts[word + 1]]:
            for d in range(w_in.shape[1]):
                vectors[word, d] += w_in[row, d] / np.float32(starts[word + 1] - starts[word])
    return vectors


def item_parts(items: Sequence[str], features: ItemFeatures) -> Parts:
    places = dict(zip(features.keys, range(len(features.keys)), strict=True))
    described = np.array([places.get(item, len(features.keys)) for item in items], np.int32)  # that place has none
    each, starts = np.arange(len(items) + 1, dtype=np.int32), np.append(features.starts, len(features.ids))
    starts, rows = expand(each, described, starts.astype(np.int32), (features.ids + len(items)).astype(np.int32))
    return Parts(features.names, starts + each, np.insert(rows, starts[:-1], each[:-1]))


@kernel
def item_vectors(w: Floats, starts: Ints, parts: Ints, dim: int) -> Floats:
    vectors = np.empty((len(starts) - 1, dim), np.float32)
    for item in range(len(vectors)):
        weight = np.float32(max(starts[item + 1] - starts[item] - 1, 1) ** -0.5)
        for d in range(dim):
            vectors[item, d] = w[item, d]
        for row in parts[starts[item] + 1 : starts[item + 1]]:
            for d in range(dim):
                vectors[item, d] += weight * w[row, d]
    return vectors
