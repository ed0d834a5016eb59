"""An item's features have rows of W, after the items' own, just as a word's n-grams do.

    an item's vector = its own row + the sum of its n features' rows / sqrt(n)

The root keeps that sum about as long as one row, however many features an item has.
"""

from collections.abc import Sequence

import numpy as np

from wordkin.arrays import Floats, Ints
from wordkin.system.simd import kernel
from wordkin_trainer.corpus.items import ItemFeatures
from wordkin_trainer.corpus.tokens import expand
from wordkin_trainer.model.subwords import Subwords


def item_parts(items: Sequence[str], features: ItemFeatures) -> Subwords:
    places = dict(zip(features.keys, range(len(features.keys)), strict=True))
    described = np.array([places.get(item, len(features.keys)) for item in items], np.int32)  # that place has none
    each, starts = np.arange(len(items) + 1, dtype=np.int32), np.append(features.starts, len(features.ids))
    starts, rows = expand(each, described, starts.astype(np.int32), (features.ids + len(items)).astype(np.int32))
    return Subwords(features.names, starts + each, np.insert(rows, starts[:-1], each[:-1]))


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
