"""Bounds what one session, one id or one customer can decide, where it has an implausible share of a log.

Such a session is a bot's, or is many visitors under one placeholder. Each is judged against the rest of its own log.
"""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from wordkin.arrays import Array, Ints
from wordkin.manifest import Note
from wordkin.system.simd import kernel
from wordkin_trainer.corpus.ids import EncodedCorpus
from wordkin_trainer.corpus.logs import Timeline, session_bounds
from wordkin_trainer.corpus.tokens import LINE_END

_FEWEST_EVENTS, _FEWEST_TO_COMPARE = 1000, 10
_TIMES_USUAL = 10  # where usual is what 99% stay within
_LONG_SESSION, _MANY_REPEATS, _MANY_SESSIONS = 200, 30, 200  # up to which any log may have them
_LARGE_SHARE, _TIMES_NEXT = 0.05, 4  # of the events, and of the next item's. Best sellers lead by far less.
_MOST_OUTSIZED_ITEMS = 2
_MEANS_NOTHING = {"0", "-1", "-", "?", "na", "null", "nil", "none", "unknown", "other", "missing"}
_NAMED = 5

Names = Callable[[Ints], Sequence[str]]


class Outliers:
    """Changes `corpus` in place. `notes` name sessions and customers, so they are for the result and never for the version."""

    def __init__(self, corpus: EncodedCorpus, timeline: Timeline, left_out: Counter[str]) -> None:
        self._corpus, self.timeline, self._left_out = corpus, timeline, left_out
        self.notes: list[Note] = []

    def bound(self, session_names: Names) -> None:
        if self._corpus.counts.sum() >= _FEWEST_EVENTS:
            self._bound_sessions(session_names)
            self._bound_items()

    def _bound_sessions(self, names: Names) -> None:
        """They are left out whole, since even a few events would tie a bot's item to the pages that it was sent to."""
        tokens = self._corpus.tokens
        starts, ends = session_bounds(tokens)
        lengths, repeats = ends - starts, _most_repeats(tokens, len(ends), len(self._corpus.counts))
        found = np.flatnonzero(_is_outsized(lengths, _LONG_SESSION) | _is_outsized(repeats, _MANY_REPEATS))
        if not len(found):
            return
        is_kept = np.ones(len(tokens), bool)
        for start, end in zip(starts[found], ends[found], strict=True):
            is_kept[start:end] = False
        self._keep(is_kept, "overfill one session")
        message = (
            f"{_listed('session', names, found, lengths, 'events')} left out as far longer or more repetitive than "
        )
        message += "the rest, which a bot or a placeholder may cause."
        self.notes.append(Note(code="outsized_session", message=message))

    def _bound_items(self) -> None:
        """Each is thinned out to the next item's count, since it may be a real one."""
        corpus = self._corpus
        if np.count_nonzero(corpus.counts) < 2 * _FEWEST_TO_COMPARE:
            return
        top = np.argsort(-corpus.counts, kind="stable")[: _MOST_OUTSIZED_ITEMS + 1]
        counts, total = corpus.counts[top], corpus.counts.sum()
        leads = np.flatnonzero((counts[:-1] >= _TIMES_NEXT * counts[1:]) & (counts[:-1] >= _LARGE_SHARE * total))
        for item, count in zip(top[: leads[-1] + 1] if len(leads) else (), counts, strict=False):
            key, following = corpus.words[item], int(counts[leads[-1] + 1])
            places, is_kept = np.flatnonzero(corpus.tokens == item), corpus.tokens != item
            message = f"The item {key!r} has {count / total:.0%} of the events, far more than any other"
            if key.casefold() in _MEANS_NOTHING:
                message += ", so it was taken for a placeholder and left out."
            else:
                is_kept[places[np.linspace(0, count - 1, following + 1).astype(int)]] = True
                message += (
                    f", so it counts for only {following + 1:,}. If it is a placeholder, add it to `null_values`."
                )
            self._keep(is_kept, "overfill one item")
            self.notes.append(Note(code="outsized_item", message=message, word=key))

    def bound_customers(self, names: Names) -> None:
        """Their sessions become guests'."""
        if (customers := self.timeline.customers) is None:
            return
        sessions = np.bincount(customers[customers >= 0])
        if len(found := np.flatnonzero(_is_outsized(sessions, _MANY_SESSIONS))):
            customers[np.isin(customers, found)] = -1
            message = f"{_listed('customer', names, found, sessions, 'sessions')} far busier than the rest, so taken for guests."
            self.notes.append(Note(code="outsized_customer", message=message))

    def _keep(self, is_kept: Array, reason: str) -> None:
        corpus = self._corpus
        lost = corpus.tokens[~is_kept]
        corpus.counts = corpus.counts - np.bincount(lost, minlength=len(corpus.counts))
        corpus.tokens, self.timeline = corpus.tokens[is_kept], self.timeline.subset(is_kept)
        self._left_out[reason] += len(lost)


def _usual(sizes: Ints) -> int:
    """It is never the largest's own size."""
    return int(np.quantile(sizes[sizes > 0], 0.99, method="lower"))


def _is_outsized(sizes: Ints, allowed: int) -> Array:
    if np.count_nonzero(sizes) < _FEWEST_TO_COMPARE:
        return np.zeros(len(sizes), bool)
    return sizes > max(allowed, _TIMES_USUAL * _usual(sizes))


def _listed(what: str, names: Names, found: Ints, sizes: Ints, unit: str) -> str:
    """The start of a sentence, which names the largest."""
    largest = found[np.argsort(-sizes[found], kind="stable")[:_NAMED]]
    named = ", ".join(
        f"{name[:80]!r} ({size:,} {unit})" for name, size in zip(names(largest), sizes[largest], strict=True)
    )
    if len(found) == 1:
        return f"The {what} {named} is"
    return f"The {what}s {named}{f' and {len(found) - _NAMED:,} more' if len(found) > _NAMED else ''} are"


@kernel
def _most_repeats(tokens: Ints, sessions: int, items: int) -> Ints:
    """For each session, how often it has its most frequent item."""
    most, counts, counted_in = np.zeros(sessions, np.int64), np.zeros(items, np.int64), np.full(items, -1)
    session = 0
    for token in tokens:
        if token == LINE_END:
            session += 1
        else:
            counts[token] = counts[token] + 1 if counted_in[token] == session else 1
            counted_in[token], most[session] = session, max(most[session], counts[token])
    return most
