"""Between the weights that are trained and the arrays of a version."""

import numpy as np

from trainer.corpus.vocabulary import Vocabulary
from trainer.lessons import Lessons
from trainer.subwords import Subwords, compose
from trainer.weights import Weights
from wordkin.arrays import Array
from wordkin.model import Model
from wordkin.store import keys


def inherit(weights: Weights, parent: Model, vocabulary: Vocabulary, subwords: Subwords) -> None:
    """Starts the parent's words, and its n-grams, where it left them."""
    words, rows, dim = len(vocabulary.words), vocabulary.parent_rows, weights.dim
    weights.w_out.reshape(weights.blocks, words, -1)[:, rows, :dim] = parent.arrays["contexts"]
    if not subwords.ngrams:
        weights.w_in[rows, :dim] = parent.matrix
        return
    inherited = parent.arrays["ngram_vectors"]
    weights.w_in[words : words + len(inherited), :dim] = inherited
    # A version stores each word's mean, so its own row is whatever makes up that mean.
    missing = parent.matrix - compose(weights.w_in, subwords.starts, subwords.parts)[rows, :dim]
    weights.w_in[rows, :dim] += missing * np.diff(subwords.starts)[rows, None]


def version_arrays(weights: Weights, vocabulary: Vocabulary, subwords: Subwords, lessons: Lessons) -> dict[str, Array]:
    words, dim = len(vocabulary.words), weights.dim
    arrays: dict[str, Array] = {
        "vectors": weights.w_in[:words, :dim],
        "counts": vocabulary.counts,
        "contexts": weights.w_out.reshape(weights.blocks, words, -1)[:, :, :dim],
        "context_bias": lessons.context_bias(),
    }
    if subwords.ngrams:
        arrays["vectors"] = compose(weights.w_in, subwords.starts, subwords.parts)[:, :dim]
        arrays |= {"ngram_vectors": weights.w_in[words:, :dim], **keys.pack("ngrams", subwords.ngrams)}
    return arrays
