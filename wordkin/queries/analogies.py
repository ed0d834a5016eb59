"""a is to b as c is to what?"""

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from wordkin.arrays import Floats, normalized
from wordkin.errors import BadInput
from wordkin.queries.filters import Filters, check_k, to_rows
from wordkin.version import Scored, Version, as_list

Term = str | tuple[str, float]
Method = Literal["add", "mul"]
_LARGEST_WEIGHT = 100  # as a power in 3CosMul, more would overflow


class Terms(NamedTuple):
    words: list[str]
    weights: Floats  # negative for a word that is taken away


def parse_terms(
    a: str | None, b: str | None, c: str | None, *, positive: Iterable[Term], negative: Iterable[Term]
) -> Terms:
    """From either form of an analogy."""
    signed = [(term, 1) for term in as_list(positive)] + [(term, -1) for term in as_list(negative)]
    if a is not None and b is not None and c is not None and not signed:
        return Terms([a, b, c], np.array([-1.0, 1, 1]))
    if not signed or (a, b, c) != (None, None, None):
        raise BadInput("An analogy takes all of a, b and c, or else positive and negative words.")
    weights = np.array([sign * (term[1] if isinstance(term, tuple | list) else 1.0) for term, sign in signed])
    if not (np.abs(weights) <= _LARGEST_WEIGHT).all():
        raise BadInput(f"The weights of an analogy lie between -{_LARGEST_WEIGHT} and {_LARGEST_WEIGHT}.")
    return Terms([term[0] if isinstance(term, tuple | list) else term for term, _ in signed], weights)


def analogy(version: Version, terms: Terms, k: int, method: Method, filters: Filters) -> list[Scored]:
    check_k(k)
    row_filter, (rows, vectors) = to_rows(version, filters), version.lexicon.gather(terms.words)
    units, own_rows = normalized(vectors), np.array([rows])
    if method == "add":
        direction = normalized(terms.weights.dot(units))
        return version.scored(version.index.nearest(direction[None], k, own_rows, row_filter)[0])
    if method != "mul":
        raise BadInput(f"method is 'add' or 'mul', not {method!r}.")
    signed = np.where(terms.weights[:, None] < 0, -units, units)
    return version.scored(version.index.rank(signed, partial(_cosmul, terms.weights), k, own_rows[0], row_filter))


def _cosmul(weights: Floats, cosines: Floats) -> Floats:
    """3CosMul (Levy and Goldberg, 2014), with each weight as a power. A negative term's cosine comes negated."""
    above: Any = 1
    below: Any = 1
    for cosine, weight in zip(cosines, weights.tolist(), strict=True):
        shifted = (cosine * (-0.5 if weight < 0 else 0.5) + 0.5).clip(0, 1)
        factor = shifted if abs(weight) == 1 else shifted ** abs(weight)
        if weight < 0:
            below = below * factor
        else:
            above = above * factor
    return above / (below + 1e-6)  # gensim's epsilon, so that the scores are the same as its
