"""Cosines among a few given words."""

from collections.abc import Sequence

import numpy as np

from wordkin.arrays import normalized
from wordkin.errors import BadInput
from wordkin.queries.filters import FLOAT32_DIGITS, Results, Scored
from wordkin.queries.view import View
from wordkin.text.keys import as_list


def similarity(view: View, a: str | Sequence[str], b: str | Sequence[str]) -> float:
    left, right = as_list(a), as_list(b)
    if not left or not right:
        raise BadInput("Each side of a similarity needs at least one word.")
    vectors = view.lexicon.gather(left + right)[1]
    sides = vectors if len(vectors) == 2 else np.add.reduceat(vectors, [0, len(left)])
    (left_square, product), (_, right_square) = sides.dot(sides.T).tolist()
    return round(product / ((left_square * right_square) ** 0.5 or 1), FLOAT32_DIGITS)


def odd_one_out(view: View, words: Sequence[str]) -> Results:
    if len(asked := as_list(words)) < 2:
        raise BadInput("An odd one out needs at least two words.")
    rows, vectors = view.lexicon.gather(asked)
    units = normalized(vectors)
    scores = (units @ normalized(units.sum(0))).round(FLOAT32_DIGITS).tolist()
    order = sorted(range(len(asked)), key=scores.__getitem__)
    results = Results(Scored(str(asked[at]), scores[at]) for at in order)
    results.model, results.composed = view.ref, view.lexicon.composed(asked)
    results.counts = view.counts_at([rows[at] for at in order])
    return results
