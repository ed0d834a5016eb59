"""What may come next in a session, or belong in a basket."""

from collections.abc import Iterable
from typing import NamedTuple

from wordkin.errors import BadInput, TooLarge
from wordkin.queries.filters import Filters, check_k, to_rows
from wordkin.search.rankers import Sessions
from wordkin.search.row_filter import RowFilter
from wordkin.version import Scored, Version, as_list

Item = str | int
MAX_SESSION = 10_000  # items


class Recommended(NamedTuple):
    results: list[Scored]
    is_fallback: bool  # none of the session's items is known, so these are the popular ones


def known_rows(version: Version, items: Iterable[Item]) -> list[int]:
    """Unknown items are passed over."""
    asked = as_list(items)
    if not asked:
        raise BadInput("A session needs at least one item.")
    if len(asked) > MAX_SESSION:
        raise TooLarge(f"A session has {len(asked):,} items, and the limit is {MAX_SESSION:,}. Send its latest.")
    return [row for row in version.lexicon.item_rows(asked) if row is not None]


def recommend(
    version: Version, sessions: Iterable[Iterable[Item]], k: int, filters: Filters, *, repeats: bool
) -> list[Recommended]:
    """Each session has its oldest item first."""
    check_k(k)
    rows = [known_rows(version, items) for items in as_list(sessions)]
    return recommend_for_rows(version, rows, k, to_rows(version, filters), repeats=repeats)


def recommend_for_rows(
    version: Version, sessions: list[list[int]], k: int, row_filter: RowFilter, *, repeats: bool
) -> list[Recommended]:
    known = list(filter(None, sessions))
    found = iter(version.ranker.top(Sessions.of(known), k, row_filter, repeats=bool(repeats)) if known else ())
    popular = version.scored(version.popularity.popular(k, row_filter)) if len(known) < len(sessions) else []
    return [Recommended(version.scored(next(found)) if rows else [*popular], not rows) for rows in sessions]
