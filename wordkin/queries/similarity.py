"""Cosines among a few given words."""

from collections.abc import Sequence

import numpy as np

from wordkin.arrays import normalized
from wordkin.errors import BadInput
from wordkin.version import FLOAT32_DIGITS, Scored, Version, as_list


def similarity(version: Version, a: str | Sequence[str], b: str | Sequence[str]) -> float:
    left, right = as_list(a), as_list(b)
    if not left or not right:
        raise BadInput("Each side of a similarity needs at least one word.")
    vectors = version.lexicon.gather(left + right)[1]
    sides = vectors if len(vectors) == 2 else np.add.reduceat(vectors, [0, len(left)])
    (left_square, product), (_, right_square) = sides.dot(sides.T).tolist()
    return round(product / ((left_square * right_square) ** 0.5 or 1), FLOAT32_DIGITS)


def odd_one_out(version: Version, words: Sequence[str]) -> list[Scored]:
    if len(asked := as_list(words)) < 2:
        raise BadInput("An odd one out needs at least two words.")
    units = normalized(version.lexicon.gather(asked)[1])
    scores = (units @ normalized(units.sum(0))).round(FLOAT32_DIGITS).tolist()
    return sorted(map(Scored, map(str, asked), scores), key=lambda scored: scored.score)
