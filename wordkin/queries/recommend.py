"""What may come next in a session, or belong in a basket."""

from collections.abc import Iterable
from functools import cache, partial

import numpy as np

from wordkin.errors import BadInput, TooLarge
from wordkin.queries.filters import Results, Search
from wordkin.search.rankers import Sessions
from wordkin.search.ranking import Ranked
from wordkin.text.keys import as_list

ItemKey = str | int
MAX_SESSION = 10_000  # items


def recommend(search: Search, sessions: Iterable[Iterable[ItemKey]], *, repeats: bool) -> list[Results]:
    """Each session has its oldest item first. Unknown items are passed over."""
    view, asked = search.view, list(map(_checked, as_list(sessions)))
    found = list(map(view.lexicon.rows, asked))
    rows = [[row for row in session if row is not None] for session in found]
    known = list(filter(None, rows))
    ranked = iter(view.ranker.top(Sessions.of(known), search.k, search.rows, repeats=bool(repeats)) if known else ())
    popular = cache(partial(_popular, search))
    answers = []
    for items, places, known_rows in zip(asked, found, rows, strict=True):
        # No item is composed from its n-grams here, so only new items can be composed.
        results = search.results(next(ranked) if known_rows else popular(), items if view.lexicon.new_items else ())
        results.min_count, results.fallback = search.min_count, None if known_rows else "popular"
        # With no close spellings: those of an id mean nothing, and take long to find.
        missing = [item for item, row in zip(items, places, strict=True) if row is None]
        results.unknown = view.lexicon.explain(missing, suggest=False) if missing else []
        answers.append(results)
    return answers


def _checked(items: Iterable[ItemKey]) -> list[str]:
    if not (asked := as_list(items)):
        raise BadInput("A session needs at least one item.")
    if len(asked) > MAX_SESSION:
        raise TooLarge(f"A session has {len(asked):,} items, and the limit is {MAX_SESSION:,}. Send its latest.")
    return asked


def _popular(search: Search) -> Ranked:
    """An item's score is its share of the events, or where counts are hidden 1 / its rank."""
    rows, shares = search.view.popularity().popular(search.k, search.rows)
    return rows, 1 / np.arange(1, len(rows) + 1) if search.view.hides_counts else shares
