"""The vector of an item that has no events. It is the mean of two guesses, which err in different ways:

- the sum of its features' vectors, which knows what each feature means in general;
- the mean of the items whose features are most like its own, which knows that a red mug sells with the blue one.
"""

from collections.abc import Mapping

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.system.simd import inline, kernel

_EXAMPLES = 200  # items of each feature, the most popular; a feature that has more tells little about any one
_SHARPNESS = 4  # the power of the likeness that weighs an item
_LEAST_WEIGHT = 0.02  # against the likest item's


def example_arrays(starts: Ints, features: Ints, is_seen: Array, size: int) -> dict[str, Array]:
    """For each of `size` features, some items with events that have it. Item `i` has `features[starts[i]:starts[i + 1]]`."""
    owners = np.repeat(np.arange(len(is_seen)), np.diff(starts))
    owners, features = owners[is_seen[owners]], features[is_seen[owners]]
    uses = np.bincount(features, minlength=size)
    rarity = np.log((is_seen.sum() + 1) / np.maximum(uses, 1))
    order = np.argsort(features, kind="stable")
    is_kept = np.arange(len(order)) - np.repeat(np.cumsum(uses) - uses, uses) < _EXAMPLES
    items, features = owners[order[is_kept]], features[order[is_kept]]
    lengths = np.sqrt(np.bincount(owners[order], np.repeat(rarity, uses) ** 2, len(is_seen)))
    return {
        "examples.starts": np.append(0, np.cumsum(np.minimum(uses, _EXAMPLES))),
        "examples.rows": items.astype(np.int32),
        "examples.weights": (rarity[features] ** 2 / lengths[items]).astype(np.float32),  # of a cosine in TF-IDF
    }


def unseen_vectors(arrays: Mapping[str, Array], starts: Ints, features: Ints) -> Floats:
    """Of length 1, or zeros for an item that has no features."""
    examples = (arrays[f"examples.{part}"] for part in ("starts", "rows", "weights"))
    return _compose(arrays["vectors"], arrays["feature_vectors"], *examples, starts, features)


@kernel
def _compose(
    vectors: Floats,
    feature_vectors: Floats,
    example_starts: Ints,
    example_rows: Ints,
    example_weights: Floats,
    starts: Ints,
    features: Ints,
) -> Floats:
    dim = vectors.shape[1]
    found, guesses = np.zeros((len(starts) - 1, dim), np.float32), np.empty((2, dim), np.float32)
    likeness, met = np.zeros(len(vectors), np.float32), np.empty(len(vectors), np.int32)
    for item in range(len(found)):
        guesses[:], count, likest = 0, 0, 0.0
        for feature in features[starts[item] : starts[item + 1]]:
            for d in range(dim):
                guesses[0, d] += feature_vectors[feature, d]
            for at in range(example_starts[feature], example_starts[feature + 1]):
                row = example_rows[at]
                if likeness[row] == 0:
                    met[count], count = row, count + 1
                likeness[row] += example_weights[at]
                likest = max(likest, likeness[row])
        for row in met[:count]:
            weight, likeness[row] = np.float32((likeness[row] / likest) ** _SHARPNESS), 0
            if weight >= _LEAST_WEIGHT:
                for d in range(dim):
                    guesses[1, d] += weight * vectors[row, d]
        for guess in guesses:
            _add_unit(found[item], guess, 1)
        _add_unit(found[item], found[item], 0)
    return found


@inline
def _add_unit(total: Floats, vector: Floats, kept: float) -> None:
    """total = kept * total + vector / its length"""
    square = 1e-30
    for x in vector:
        square += x * x
    for d in range(len(total)):
        total[d] = kept * total[d] + vector[d] / np.sqrt(square)
