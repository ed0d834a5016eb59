"""a is to b as c is to what?"""

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from wordkin.arrays import Floats, normalized
from wordkin.errors import BadInput
from wordkin.queries.filters import Results, Search
from wordkin.search.ranking import Ranked
from wordkin.search.row_filter import RowFilter
from wordkin.text.keys import as_list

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


def analogy(search: Search, terms: Terms, method: Method) -> Results:
    """Its floor is that of its rarest term."""
    if method not in ("add", "mul"):
        raise BadInput(f"method is 'add' or 'mul', not {method!r}.", option="method")
    index, (rows, vectors) = search.view.index, search.view.lexicon.gather(terms.words)
    units, own_rows = normalized(vectors), np.array([rows])

    def run(_: object, row_filter: RowFilter) -> list[Ranked]:
        if method == "add":
            return index.nearest(normalized(terms.weights.dot(units))[None], search.k, own_rows, row_filter)
        signed = np.where(terms.weights[:, None] < 0, -units, units)
        return [index.rank(signed, partial(_cosmul, terms.weights), search.k, own_rows[0], row_filter)]

    counted = zip(search.view.counts_at(rows), map(str, terms.words), strict=True)
    count, rarest = min(((count, word) for count, word in counted if count), default=(None, ""))
    ((ranked, floor),) = search.above_floors([count], run)
    results = search.results(ranked, terms.words)
    results.min_count = floor
    search.note_if_rare(results, rarest, count)
    return results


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
