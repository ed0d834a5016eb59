"""What a model expects around a word: `softmax(x W W')`.

Negative sampling learns scores that are shifted by the noise distribution, and subsampling hides frequent words. The
version's `context_bias` undoes both, so that the probabilities are those of the corpus as it was written.
"""

from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from wordkin.arrays import Floats
from wordkin.errors import BadInput, Conflict
from wordkin.search.dots import dots

if TYPE_CHECKING:
    from wordkin.model import Model


def offsets(model: "Model") -> list[int]:
    """The offset of each W' of a positional model."""
    window = len(model.arrays["contexts"]) // 2
    return [offset for offset in range(-window, window + 1) if offset]


def expected(model: "Model", word: str, offset: int | None = None) -> Floats:
    """Each word's probability. With no `offset`, a positional model gives the mean over its offsets."""
    if "contexts" not in model.arrays:
        raise Conflict(f"{model.ref} was imported, so it has no W' to predict contexts with.")
    blocks = model.arrays["contexts"]
    if offset is not None:
        if not (valid := offsets(model)):
            raise Conflict(f"{model.ref} is not positional, so it has no offsets. Train it with `positional`.")
        if offset not in valid:
            raise BadInput(f"{model.ref} has offsets from {valid[0]} to {valid[-1]}, without 0, and not {offset}.")
        blocks = blocks[valid.index(offset)][None]
    vector, chances = model.vector(word)[None], []
    for block in blocks:
        (odds,) = dots(block, vector)
        odds += model.arrays["context_bias"]
        odds -= odds.max()
        np.exp(odds, out=odds)
        chances.append(np.divide(odds, odds.sum() * len(blocks), out=odds))
    return reduce(np.add, chances)


def shared(model: "Model", a: str, b: str) -> Floats:
    """For each context, the lower of the two words' probabilities, times the log of its lift over the base rate.

    That is the context's part in the divergence of the pair from the corpus at large.
    """
    rows = [entry.row for entry in model.lexicon.require([a, b]) if entry.row >= 0]
    both = np.minimum(expected(model, a), expected(model, b))
    counts = np.maximum(model.arrays["counts"], 1)
    scores = both * np.log(np.maximum(both * counts.sum() / counts / 2, 1))  # under twice the base rate is noise
    scores[rows] = 0
    return scores
