"""An event log as token ids, with what only a log has: its events' times and its sessions' customers."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wordkin.arrays import Array, Ints
from wordkin.manifest import Period
from wordkin.system.simd import kernel
from wordkin.text.tokenizer import Tokenizer
from wordkin.version import Version
from wordkin_trainer.corpus.ids import EncodedCorpus
from wordkin_trainer.corpus.tokens import DROPPED, LINE_END

if TYPE_CHECKING:
    from wordkin.tables.events import EventLog

DAY = 86_400
_SAMPLE = 1_000_000  # times, from which quantiles are taken


class Timeline(NamedTuple):
    """Each part is None where the corpus doesn't tell it."""

    is_tied: Array | None = None  # for each token: whether it has the time of the one before it
    seconds: Ints | None = None  # for each token, since 1970
    customers: Ints | None = None  # for each session, negative for a guest
    period: Period | None = None  # with that of any parent
    rare_keys: Sequence[str] = ()  # for each token that the vocabulary has dropped, in order

    def subset(self, is_kept: Array) -> "Timeline":
        """Of some of the tokens, which include every line end."""
        is_tied, seconds = (None if part is None else part[is_kept] for part in (self.is_tied, self.seconds))
        return self._replace(is_tied=is_tied, seconds=seconds)


NO_TIMELINE = Timeline()


def encode_log(log: "EventLog", tokenizer: Tokenizer, spill_in: Path) -> tuple[EncodedCorpus, Timeline]:
    ids: dict[str, int] = {}
    keys = log.items if tokenizer.keeps_tokens_as_typed else map(tokenizer.normalize, log.items)
    numbers = np.array([ids.setdefault(key, len(ids)) if key else DROPPED for key in keys], np.int32)
    size, counts = max(1, log.size + log.session_count), np.zeros(len(ids), np.int64)
    tokens, is_tied, seconds = (_mapped(kind, size, spill_in) for kind in (np.int32, bool, np.uint32))
    tokens[:], customers, done = LINE_END, np.empty(log.session_count, np.int32), 0
    for events in log.batches():
        places = done + np.arange(len(events.items)) + events.sessions  # after a line end for each earlier session
        tokens[places] = own = numbers[events.items]
        is_tied[places], seconds[places], customers[events.sessions] = events.is_tied, events.seconds, events.customers
        counts += np.bincount(own[own >= 0], minlength=len(ids))
        done += len(places)
    timeline = Timeline(
        is_tied=is_tied if log.is_timed else None,
        seconds=seconds if log.has_calendar else None,
        customers=customers if (customers >= 0).any() else None,
    )
    if (numbers == DROPPED).any():  # a key that the tokenizer reads as nothing
        tokens, timeline = tokens[is_kept := tokens != DROPPED], timeline.subset(is_kept)
    return EncodedCorpus(tokens, ids, counts), timeline


def _mapped(kind: Any, size: int, folder: Path) -> Array:
    with tempfile.TemporaryFile(dir=folder) as spill:
        return np.asarray(np.memmap(spill, kind, "w+", shape=size))


def find_period(tokens: Ints, seconds: Ints, parent: Version | None) -> Period:
    """Its ends are the farthest times that lie near the rest, so that a row from 1970 or from the future decides nothing."""
    step = -(-len(tokens) // _SAMPLE) | 1
    times = seconds[::step][tokens[::step] != LINE_END].astype(float)
    early, less_early = np.quantile(times, [0.001, 0.002], method="higher")
    less_late, late = np.quantile(times, [0.998, 0.999], method="lower")
    earliest, latest = early - max(DAY, 3 * (less_early - early)), late + max(DAY, 3 * (late - less_late))
    period = Period(
        start=int(seconds.min(where=seconds >= earliest, initial=int(early))),
        end=int(seconds.max(where=seconds <= latest, initial=int(late))),
    )
    if parent and (before := parent.manifest.get("period")):
        return Period(start=min(period["start"], before["start"]), end=max(period["end"], before["end"]))
    return period


def share_tied(tokens: Ints, is_tied: Array) -> float:
    """Of the events that follow another in their session, those that have its time."""
    is_event = tokens != LINE_END
    return int(is_tied.sum()) / max(1, int((is_event[1:] & is_event[:-1]).sum()))


def session_bounds(tokens: Ints) -> tuple[Ints, Ints]:
    """The session `s` is `tokens[starts[s] : ends[s]]`."""
    ends = np.flatnonzero(tokens == LINE_END)
    return np.append(0, ends[:-1] + 1), ends


@kernel
def without_reloads(tokens: Ints, ordered: bool) -> Ints:
    """A copy in which an item that follows itself is dropped. A basket has no order, so it keeps each item once."""
    kept, latest = tokens.copy(), np.full(max(0, tokens.max()) + 1, -1)
    start = 0  # of the session, or in an ordered one of the run of one item
    for at, token in enumerate(tokens):
        if token == LINE_END:
            start = at
        elif token >= 0:
            if latest[token] >= start:
                kept[at] = DROPPED
            elif ordered:
                start = at
            latest[token] = at
    return kept
