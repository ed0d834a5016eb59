"""Takes the mean out of W. Negative sampling leans all rows one way, rare words most, so they crowd every answer.

Scores with W' change by a constant for each context, which `context_bias` takes up. So no probability changes.
"""

import numpy as np

from wordkin.arrays import Array, Floats
from wordkin.version import Version
from wordkin_trainer.model.weights import Weights

_FEWEST_WORDS = 1000  # the mean of fewer is a part of their meaning
_MOST_WORDS = 30_000  # the most frequent, so that a long tail of noisy rows doesn't decide it


def choose_centre(weights: Weights, vectors: Floats, parent: Version | None) -> Floats | None:
    """A run that continues keeps its parent's, or the lack of one, so that words with no new text stay put.

    A positional model has none, since its blocks of W' share one bias.
    """
    if parent:
        return parent.arrays["centre"].copy() if "centre" in parent.arrays else None
    if weights.layout.is_positional or len(vectors) < _FEWEST_WORDS:
        return None
    return vectors[:_MOST_WORDS].mean(0, dtype=np.float64).astype(np.float32)


def centre_inputs(arrays: dict[str, Array], centre: Floats) -> None:
    """In place. A word is the mean of its rows, so its n-grams move with it."""
    arrays["centre"] = centre
    for name in {"vectors", "ngram_vectors"} & arrays.keys():
        arrays[name] -= centre


def shift_bias(arrays: dict[str, Array]) -> None:
    """Call once W' is final."""
    arrays["context_bias"] = arrays["context_bias"] + np.vecdot(arrays["contexts"][0], arrays["centre"])
