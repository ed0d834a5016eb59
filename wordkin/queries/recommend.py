"""What may come next in a session, belong in a basket, or be in a customer's next session."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from wordkin.errors import BadInput, Conflict, TooLarge
from wordkin.queries.filters import Results, Search
from wordkin.queries.view import View
from wordkin.search.rankers import PopularRanker, recommended
from wordkin.search.ranking import Ranked
from wordkin.search.row_filter import RowFilter, lifting
from wordkin.search.sessions import Histories, Sessions, latest
from wordkin.text.keys import as_list, is_key

ItemKey = str | int
History = Iterable[Iterable[ItemKey]]  # a customer's earlier sessions, the oldest first
MAX_SESSION = 10_000  # items


def recommend(
    search: Search,
    sessions: Iterable[Iterable[ItemKey]],
    histories: Iterable[History | None] | None = None,
    *,
    repeats: bool,
) -> list[Results]:
    """Each session has its oldest item first. Unknown items are passed over."""
    view, asked = search.view, list(map(_checked, as_list(sessions)))
    earlier = (
        [()] * len(asked) if histories is None else checked_count(list(map(checked_history, histories)), len(asked))
    )
    missing: list[list[str]] = [[] for _ in asked]
    rows = [[row for row in own if row >= 0] for own in map(partial(_rows, view), asked, missing)]
    past = None
    if any(earlier):
        require_session_model(view, option="history")
        flat = (list(chain.from_iterable(reversed(history))) for history in earlier)
        past = Histories.shaped_like(earlier, chain(*map(partial(_rows, view), flat, missing)))
    found = ranked(search, Sessions.of(rows, past), repeats=bool(repeats))
    has_past = np.diff(past.starts).tolist() if past else [0] * len(asked)
    answers = []
    for at, items in enumerate(asked):
        # No item is composed from its n-grams here, so only new items can be composed.
        results = search.results(found[at], items if view.lexicon.new_items else ())
        results.min_count, results.fallback = search.min_count, None if rows[at] or has_past[at] else "popular"
        # With no close spellings: those of an id mean nothing, and take long to find.
        results.unknown = view.lexicon.explain(missing[at], suggest=False) if missing[at] else []
        answers.append(results)
    return answers


def ranked(search: Search, sessions: Sessions, *, repeats: bool) -> list[Ranked]:
    view = search.view

    def popularity() -> PopularRanker:
        return view.popularity(by_rank=view.hides_counts)

    def run(some: Sequence[int] | slice, rows: RowFilter) -> list[Ranked]:
        asked = sessions if isinstance(some, slice) else sessions.subset(np.array(some))
        return recommended(view.ranker, popularity, asked, search.k, rows, repeats=repeats)

    return lifting(run, search.active, search.rows, search.k)


def require_session_model(view: View, option: str) -> None:
    if not view.version.is_session_model:
        raise Conflict(
            f"{view.ref} is no session model, so it can't use a customer's history. Train it with `architecture: session`.",
            option=option,
        )


def _rows(view: View, items: list[str], unknown: list[str]) -> Sequence[int]:
    """An item that has none gets -1, and is added to `unknown`."""
    rows = view.lexicon.rows(items)
    if None not in rows:
        return rows  # type: ignore[return-value]
    unknown += [item for item, row in zip(items, rows, strict=True) if row is None]
    return [-1 if row is None else row for row in rows]


def _checked(items: Iterable[ItemKey]) -> list[str]:
    if len(asked := as_list(items)) > MAX_SESSION:
        raise TooLarge(f"A session has {len(asked):,} items, and the limit is {MAX_SESSION:,}. Send its latest.")
    return asked


def checked_count(histories: list[Any], sessions: int) -> list[Any]:
    if len(histories) != sessions:
        message = f"There are {sessions:,} sessions and {len(histories):,} histories. Give a history for each session."
        raise BadInput(message, option="histories")
    return histories


def checked_history(history: History | None) -> Sequence[list[str]]:
    if history is None:
        return ()
    sessions = as_list(history)
    if set(map(type, sessions)) <= {list} and max(map(len, sessions), default=0) <= MAX_SESSION:
        return latest(sessions)  # as JSON gives it, which needs no copies
    if any(map(is_key, sessions)):
        raise BadInput("A history is a list of sessions, each of which is a list of items.", option="history")
    return latest(list(map(_checked, sessions)))
