"""From the weights that were trained to the arrays of a version."""

from wordkin.arrays import Array, Floats, Ints
from wordkin.versions import keys
from wordkin_trainer.model.subwords import compose
from wordkin_trainer.model.weights import Weights


def version_arrays(weights: Weights, counts: Ints, context_bias: Floats) -> dict[str, Array]:
    """Most are views of `weights`."""
    layout, dim = weights.layout, weights.dim
    arrays: dict[str, Array] = {
        "vectors": weights.w_in[: layout.words, :dim],
        "counts": counts,
        "contexts": weights.output_blocks,
        "context_bias": context_bias,
    }
    if (subwords := layout.subwords).ngrams:
        arrays["vectors"] = compose(weights.w_in, subwords.starts, subwords.parts)[:, :dim]
        arrays |= {"ngram_vectors": weights.w_in[layout.words :, :dim], **keys.pack("ngrams", subwords.ngrams)}
    return arrays
