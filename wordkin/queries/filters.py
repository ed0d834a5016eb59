"""Applies a search's options: which rows may answer, and what each result shows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from wordkin.arrays import Array, Ints
from wordkin.catalogue import no_catalogue
from wordkin.errors import BadInput, Conflict, Unknown
from wordkin.manifest import Note
from wordkin.options import SearchOptions, check_search_options
from wordkin.queries.view import View
from wordkin.search.ranking import Ranked
from wordkin.search.row_filter import RowFilter, lifting
from wordkin.text.keys import as_list

FLOAT32_DIGITS = 7  # a score has no more digits than W, which it came from
_FEWEST_TO_TRUST = 20  # occurrences of a word; with fewer, under a tenth of its neighbours are related to it


class Scored(NamedTuple):
    word: str
    score: float


_as_scored = partial(tuple.__new__, Scored)  # twice as quick as `Scored._make`


class Results(list[Scored]):
    """A list of `(word, score)` pairs, the best first. Its attributes have the rest of the answer."""

    model: str = ""  # the version that gave it
    counts: Sequence[int | None] = ()  # of each result
    min_count: int | None = None  # the floor that was used
    fields: Sequence[dict[str, Any]] = ()  # of each result, where some were asked for
    new_items: Sequence[str] = ()  # the results that joined the catalogue after training
    composed: Sequence[str] = ()  # the words asked about that were made from n-grams or features
    unknown: Sequence[Unknown] = ()  # the items of a session that were passed over
    fallback: str | None = None  # "popular" where no item of the session or its history is known
    notes: Sequence[Note] = ()


def check_k(k: int) -> None:
    if not isinstance(k, int | np.integer) or k < 1:
        raise BadInput(f"k is a whole number from 1 up, not {k!r}.", option="k")


def needs_catalogue(options: SearchOptions) -> bool:
    return options.get("where") not in (None, {}) or bool(options.get("fields"))


def every_word(view: View) -> SearchOptions:
    """The options of a search that has no floor, and retires nothing."""
    if "active_days" in view.version.manifest:
        return {"active_days": 0}
    return {"min_count": 1} if "floor" in view.version.manifest else {}


class Search:
    """One view, and the options of a query on it. A listed word that the view lacks has no effect."""

    def __init__(self, view: View, k: int, options: SearchOptions) -> None:
        check_k(k)
        self.view, self.k, self.min_count = view, k, options.get("min_count")
        self.rows = RowFilter(view.index.size)
        self.field_names: Sequence[str] = ()
        self._where = options.get("where")
        is_open = self.min_count is None and options.get("allow") is None
        self._floor = view.version.manifest.get("floor") if is_open else None
        if options:
            self._apply(options)
        self.active: RowFilter | None = None  # the rows that are tried first, where the version has retired some
        if view.version.retired is not None and options.get("active_days") is None and options.get("allow") is None:
            self.active = self._without(view.version.retired)

    def _apply(self, options: SearchOptions) -> None:
        check_search_options(options)
        view, stop = self.view, self.rows.stop
        if options.get("approximate") and view.share_scanned is None:
            raise BadInput(f"{view.ref} is in no store, so it has no approximate index.", option="approximate")
        if self.min_count is not None:
            view.refuse_if_counts_are_hidden("min_count", option="min_count")
            if view.version.counts is None:
                raise Conflict(f"{view.ref} was imported, so it has no counts to filter by.", option="min_count")
            stop = view.version.words_seen(self.min_count) if self.min_count > 0 else stop
        self.rows = RowFilter(stop, self._rows_of(options.get("allow")), self._rows_of(options.get("deny")))
        if needs_catalogue(options):
            if not view.catalogue:
                name = view.ref.partition("@")[0]
                raise no_catalogue(BadInput, name, f"{name} has no catalogue, which `where` and `fields` need.")
            if mismatch := view.catalogue.mismatch(view.visible):
                raise no_catalogue(Conflict, view.ref.partition("@")[0], mismatch)
            self.field_names = view.catalogue.field_names(options.get("fields") or (), view.visible)
            if (where := options.get("where")) not in (None, {}):
                self.rows = self.rows.within(view.catalogue.passing(where, view.visible))

        if (days := options.get("active_days")) is not None:
            self._retire(days)

    def _retire(self, days: int) -> None:
        """Without calendar times, nothing retires."""
        if not isinstance(days, int | np.integer) or days < 0:
            raise BadInput(f"active_days is a whole number from 0 up, not {days!r}.", option="active_days")
        if days:
            self.view.refuse_if_counts_are_hidden("active_days", option="active_days")
        if days and "idle_days" in self.view.version.arrays:
            self.rows = self._without(self.view.version.arrays["idle_days"] > days)

    def _without(self, is_retired: Array) -> RowFilter:
        """New items have no events, so they never retire."""
        new_items = self.view.index.size - len(is_retired)
        return self.rows.without(np.append(is_retired, np.zeros(new_items, bool)) if new_items else is_retired)

    def _rows_of(self, words: Iterable[str] | None) -> Ints | None:
        if words is None:
            return None
        rows = set(self.view.lexicon.rows(as_list(words))) - {None}
        return np.sort(np.fromiter(rows, int, len(rows)))

    def above_floors(
        self, counts: Sequence[int | None], run: Callable[[Any, RowFilter], list[Ranked]]
    ) -> list[tuple[Ranked, int | None]]:
        """Each query's answer among the words above its floor, and that floor. One that can't fill `k` is lifted.

        `counts` are of the words asked about, and None gets the full floor. `run` answers the queries at some places.
        """
        if not (floor := self._floor):
            used = self.min_count if self.min_count is not None or "floor" not in self.view.version.manifest else 1
            return [(ranked, used) for ranked in lifting(run, self.active, self.rows, self.k)]
        by_floor: dict[int, list[int]] = defaultdict(list)
        for at, count in enumerate(counts):
            wanted = floor["most"] if count is None else int(floor["share"] * count)
            by_floor[min(max(wanted, floor["least"]), floor["most"])].append(at)
        found: dict[int, tuple[Ranked, int | None]] = {}
        for least, places in by_floor.items():
            rows = self.rows.before(self.view.version.words_seen(least))
            answers = run(places if len(by_floor) > 1 else slice(None), rows)
            found |= {at: (one, least) for at, one in zip(places, answers, strict=True) if len(one[0]) == self.k}
        if short := [at for at in range(len(counts)) if at not in found]:
            found |= {at: (one, 1) for at, one in zip(short, run(short, self.rows), strict=True)}
        return [found[at] for at in range(len(counts))]

    def results(self, ranked: Ranked, asked: Sequence[str], digits: int | None = FLOAT32_DIGITS) -> Results:
        """Rows and their scores, as the answer to a query that named the words `asked`."""
        view, rows = self.view, ranked[0].tolist()
        words, scores = view.lexicon.keys_at(rows), ranked[1] if digits is None else ranked[1].round(digits)
        results = Results(map(_as_scored, zip(words, scores.tolist(), strict=True)))
        results.model, results.counts = view.ref, view.counts_at(rows)
        if composed := view.lexicon.composed(asked):
            results.composed = composed
        if view.lexicon.new_items:
            results.new_items = [word for word, row in zip(words, rows, strict=True) if row >= len(view.version)]
        if self.field_names:
            results.fields = self.fields(words)
        if not words and self._where and view.catalogue:
            results.notes = view.catalogue.absent_values(self._where, view.visible)
        return results

    def fields(self, words: Sequence[str]) -> list[dict[str, Any]]:
        """An item that the catalogue lacks has no values."""
        assert self.view.catalogue
        found = self.view.catalogue.fields(words, self.field_names)
        return [fields or dict.fromkeys(self.field_names) for fields in found]

    def note_if_rare(self, results: Results, word: str, count: int | None) -> None:
        """An item's vector may rest on its features, and that of a word from an import on another corpus."""
        version = self.view.version
        if count and count < _FEWEST_TO_TRUST and not (version.is_log or "imported_counts" in version.arrays):
            times = "once" if count == 1 else f"{count} times"
            message = f"{word!r} occurs only {times} in the corpus, which is too few for this list to be trusted."
            results.notes = [*results.notes, Note(code="rare_word", message=message, word=word)]
