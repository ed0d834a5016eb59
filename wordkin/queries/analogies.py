"""a is to b as c is to what?"""

from collections.abc import Iterable, Sequence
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


def analogies(search: Search, questions: Sequence[Terms], method: Method) -> list[Results]:
    """They have equally many terms, and by 3CosAdd they share one pass. Each one's floor is that of its rarest term."""
    if method not in ("add", "mul"):
        raise BadInput(f"method is 'add' or 'mul', not {method!r}.", option="method")
    view, words = search.view, [word for terms in questions for word in terms.words]
    rows, vectors = view.lexicon.gather(words)
    own_rows = np.array(rows).reshape(len(questions), -1)
    units, weights = normalized(vectors).reshape(*own_rows.shape, -1), np.array([terms.weights for terms in questions])

    def run(some: Any, passing: RowFilter) -> list[Ranked]:
        if method == "add":
            directions = normalized((weights[some, None] @ units[some])[:, 0])
            return view.index.nearest(directions, search.k, own_rows[some], passing)
        signed = np.where(weights[some, :, None] < 0, -units[some], units[some])
        each = zip(signed, weights[some], own_rows[some], strict=True)
        return [view.index.rank(terms, partial(_cosmul, powers), search.k, own, passing) for terms, powers, own in each]

    counts = iter(view.counts_at(rows))
    rarest = [
        min([(n, str(word)) for word in terms.words if (n := next(counts))], default=(None, "")) for terms in questions
    ]
    found, answers = search.above_floors([count for count, _ in rarest], run), []
    for terms, (count, word), (ranked, floor) in zip(questions, rarest, found, strict=True):
        answers.append(results := search.results(ranked, terms.words))
        results.min_count = floor
        search.note_if_rare(results, word, count)
    return answers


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
