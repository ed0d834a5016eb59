"""The n-grams of a vocabulary. Each has a row of W, after the words' own rows."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats, Ints
from wordkin.system.simd import kernel
from wordkin.text.subwords import ngrams

MOST_NGRAMS = 2_000_000  # as many as fastText has buckets


class Subwords(NamedTuple):
    """The word `w` is made of the rows `parts[starts[w] : starts[w + 1]]`, its own first.

    In a session model, the words are items and the `ngrams` are their features.
    """

    ngrams: list[str]
    starts: Ints
    parts: Ints


NO_SUBWORDS = Subwords([], np.zeros(0, np.int32), np.zeros(0, np.int32))


def find_subwords(words: Sequence[str], inherited: Sequence[str] = ()) -> Subwords:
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
    return Subwords([names[at] for at in kept.tolist()], starts, parts[parts >= 0])


@kernel
def compose(w_in: Floats, starts: Ints, parts: Ints) -> Floats:
    """Each word's vector: the mean of its parts."""
    vectors = np.zeros((len(starts) - 1, w_in.shape[1]), np.float32)
    for word in range(len(vectors)):
        for row in parts[starts[word] : starts[word + 1]]:
            for d in range(w_in.shape[1]):
                vectors[word, d] += w_in[row, d] / np.float32(starts[word + 1] - starts[word])
    return vectors
