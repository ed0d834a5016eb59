"""A catalogue joined to a version's rows: which rows pass a filter, their fields, and the items that are new."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cache
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordkin.arrays import Array, Floats, Ints
from wordkin.catalogue import Item, Visible, only_visible
from wordkin.catalogue.item_features import features_of
from wordkin.catalogue.kinds import TEXT, Fields
from wordkin.catalogue.snapshot import Catalogue
from wordkin.catalogue.where import Where, absent_values, check_field, mentioning, parse_where, passes
from wordkin.manifest import Note
from wordkin.queries.lexicon import Lexicon, NewItems
from wordkin.search.index import Index
from wordkin.search.row_filter import RowFilter
from wordkin.search.twins import signatures
from wordkin.text.keys import Keys, as_key, as_list
from wordkin.version import Version

_FILTER_BYTES, _MOST_FILTERS = 1 << 26, 1000  # that are remembered
_FEWEST_SHARED = 0.05  # of the keys of a version or of its catalogue, whichever has fewer


class _Filtered(NamedTuple):
    changes: int  # of the catalogue's history, that it has taken in
    ruled_out: Array
    rows: RowFilter


class JoinedCatalogue:
    """It is of one moment, so threads can share it. `updated` gives a later one, at the cost of the changes alone."""

    def __init__(self, version: Version, own: Lexicon, table: pa.RecordBatch) -> None:
        self._version, self._own = version, own
        self.lexicon = own  # with the new items
        self.catalogue = Catalogue(table)
        self._own_places, unmatched = _join(own, self.catalogue.keys)  # for each row, or -1
        self._shared = int((self._own_places >= 0).sum())
        self._notes: dict[Where, list[Note]] = {}
        self._places = self._own_places  # with those of the new items
        self._changed_keys: dict[int, str] = {}  # by row
        self._filtered: dict[Where, _Filtered] = {}
        self._lock = threading.Lock()
        self._new: dict[str, tuple[Floats, np.uint64]] = {}  # each new item's vector and signature
        self.new_signatures = np.zeros(0, np.uint64)  # in the order of their rows
        self._new_places: dict[str, int] = {}
        if version.feature_columns and len(unmatched):
            new = table.take(unmatched)
            keys = new.column(0).to_pylist()
            items = new.select([name for name in version.feature_columns if name in self.catalogue.columns]).to_pylist()
            self._new_places = dict(zip(keys, unmatched.tolist(), strict=True))
            self._compose(dict(zip(keys, items, strict=False)))

    def updated(self, catalogue: Catalogue) -> Self:
        """`catalogue` has the same table, and as many changes or more."""
        keys = list(dict.fromkeys(catalogue.history[len(self.catalogue.history) :]))
        later, rows = copy(self), self._own.rows(keys)
        later.catalogue, later._notes = catalogue, {}
        later._changed_keys = self._changed_keys | {
            row: key for key, row in zip(keys, rows, strict=True) if row is not None
        }
        names = self._version.feature_columns
        unknown = [key for key, row in zip(keys, rows, strict=True) if row is None] if names else []
        items = {key: catalogue.get(key, names) for key in unknown}
        if items := {key: fields for key, fields in items.items() if fields != self.catalogue.get(key, names)}:
            later._compose(items)
        return later

    def _compose(self, items: dict[str, Fields | None]) -> None:
        """An item that has none of the version's features has no vector."""
        present = {key: fields for key, fields in items.items() if fields}
        composed = zip(*_composed(self._version, present.values()), strict=True)
        self._new = {key: new for key, new in self._new.items() if key not in items}
        self._new |= {key: new for key, new in zip(present, composed, strict=True) if new[0].any()}
        self.lexicon, self._places, self._filtered = self._own, self._own_places, {}
        if keys := sorted(self._new):  # so that ties fall alike in every process
            vectors, self.new_signatures = map(np.array, zip(*(self._new[key] for key in keys), strict=True))
            self.lexicon = Lexicon(self._version, NewItems(keys, Index.of(vectors)))
            self._places = np.append(self._places, [self._new_places.get(key, -1) for key in keys]).astype(np.int32)

    def mismatch(self, visible: Visible) -> str | None:
        """Says so where it is not of this version's items, so that no filter could mean anything."""
        shared = self._shared + len(self._changed_keys) + len(self._new)
        return _mismatch(self._version, self.catalogue, shared, self._own_places, shows_keys=visible is None)

    def absent_values(self, where: object, visible: Visible) -> list[Note]:
        """Why a filter may have passed nothing."""
        parsed = parse_where(where, only_visible(self.catalogue.kinds, visible))
        if (notes := self._notes.get(parsed)) is None:
            if len(self._notes) > _MOST_FILTERS:
                self._notes.clear()
            notes = self._notes[parsed] = absent_values(parsed, self.catalogue.current_column)
        return notes

    def passing(self, where: object, visible: Visible) -> RowFilter:
        """Over the rows of `lexicon`. An item that the catalogue lacks passes no filter."""
        return self._passing(parse_where(where, only_visible(self.catalogue.kinds, visible)))

    def work_to_filter(self, where: object, visible: Visible) -> tuple[int, int]:
        """The rows of the table, and the changed items, that `passing` would have to test. It remembers its latest filters."""
        changes = len(self.catalogue.history)
        known = self._filtered.get(parse_where(where, only_visible(self.catalogue.kinds, visible)))
        if known and known.changes <= changes:
            return 0, changes - known.changes
        return len(self._places) + len(self.catalogue.table), changes

    def _passing(self, where: Where) -> RowFilter:
        history, known = self.catalogue.history, self._filtered.get(where)
        if known and known.changes == len(history):
            return known.rows
        if known and known.changes < len(history):
            done, ruled_out = known.changes, known.ruled_out.copy()
        else:
            done, ruled_out = 0, np.append(~passes(where, self.catalogue.column), True).take(self._places)
        keys = list(dict.fromkeys(history[done:]))
        changed = {row: key for key, row in zip(keys, self.lexicon.rows(keys), strict=True) if row is not None}
        if changed:
            passed = passes(where, lambda name: self.catalogue.changed_column(name, changed.values()))
            ruled_out[list(changed)] = ~passed | [self.catalogue.changes[key] is None for key in changed.values()]
        found = _Filtered(len(history), ruled_out, RowFilter.from_mask(ruled_out))
        with self._lock:
            self._filtered.pop(where, None)
            self._filtered[where] = found
            if len(self._filtered) > min(_MOST_FILTERS, max(8, _FILTER_BYTES // len(ruled_out))):
                del self._filtered[next(iter(self._filtered))]
        return found.rows

    def field_names(self, asked: Iterable[str] | None, visible: Visible) -> list[str]:
        """Those that were `asked` for, once each, or else all that the caller may see."""
        kinds = only_visible(self.catalogue.kinds, visible)
        for name in (names := list(kinds) if asked is None else as_list(asked)):
            check_field(name, kinds)
        return list(dict.fromkeys(names))

    def fields(self, words: Iterable[Any], names: Sequence[str]) -> list[Fields | None]:
        """None for an item that the catalogue lacks."""
        return [self._fields(as_key(word), names) for word in words]

    def _fields(self, word: str, names: Sequence[str]) -> Fields | None:
        if (row := self._own.row(word)) is None:
            return self.catalogue.get(word, names)
        if row in self._changed_keys:
            return self.catalogue.get(self._changed_keys[row], names)
        return None if (place := int(self._places[row])) < 0 else self.catalogue.at(place, names)

    def find(self, text: str, limit: int, visible: Visible) -> list[Item]:
        """The items that have a vector and whose text has every word of `text`, the most frequent first."""
        kinds = only_visible(self.catalogue.kinds, visible)
        keys = self.keys_with_vectors(where, limit) if (where := mentioning(text, kinds)) else []
        return [Item(key=key, fields=self._fields(key, list(kinds)) or {}) for key in keys]

    def keys_with_vectors(self, where: Where, limit: int | None = None) -> list[str]:
        """Of the items that pass, the most frequent first."""
        return self.lexicon.keys_at(self._passing(where).passing()[:limit].tolist())

    def keys_without_vectors(self, where: Where) -> list[str]:
        """Of the items that pass, in the catalogue's order."""
        catalogue = self.catalogue
        is_wanted = np.append(passes(where, catalogue.column), False)
        is_wanted[self._places] = False
        keys = [key for key in catalogue.keys.filter(is_wanted[:-1]).to_pylist() if key not in catalogue.changes]
        changed = [key for key, fields in catalogue.changes.items() if fields is not None]
        keys += compress(changed, passes(where, lambda name: catalogue.changed_column(name, changed)))
        return [key for key in keys if self.lexicon.row(key) is None]


def _composed(version: Version, items: Iterable[Mapping[str, Any]]) -> tuple[Floats, Array]:
    """The unit vectors of items that have no events, or zeros for one with none of the version's features, and their signatures."""
    from wordkin.search.unseen_items import unseen_vectors  # noqa: PLC0415 (Numba)

    find, starts, rows = cache(Keys("features", version.arrays).find), [0], []
    for fields in items:
        ordered = {name: fields.get(name) for name in version.feature_columns}
        rows += [row for row in map(find, features_of(ordered)) if row is not None]
        starts.append(len(rows))
    features = np.array(starts), np.array(rows, int)
    return unseen_vectors(version.arrays, *features), signatures(*features)


def mismatch_with(version: Version, catalogue: Catalogue) -> str | None:
    """Says so where the two have almost no key in common. Items that would be new to the version don't count."""
    places, _ = _join(Lexicon(version), catalogue.merged([]).column(0) if catalogue.changes else catalogue.keys)
    return _mismatch(version, catalogue, int((places >= 0).sum()), places, shows_keys=True)


def _mismatch(version: Version, catalogue: Catalogue, shared: int, places: Ints, *, shows_keys: bool) -> str | None:
    """`places` is negative for each row of the version that the catalogue lacks."""
    if shared >= _FEWEST_SHARED * min(len(version), len(catalogue.table) + len(catalogue.changes)) or not len(
        catalogue
    ):
        return None
    fault = f"The catalogue's keys are not those of {version.ref}: they have {shared:,} in common."
    if not shows_keys:
        return fault
    ours, theirs = version.vocabulary.at([int(places.argmin())])[0], catalogue.merged([]).column(0)[0].as_py()
    return f"{fault} The catalogue has keys such as {theirs!r:.60}, and the model such as {ours!r:.60}."


def _join(lexicon: Lexicon, keys: pa.Array) -> tuple[Ints, Ints]:
    """Each row's place among `keys`, or -1, and the places that have no row."""
    words = pa.array(lexicon.keys.all, TEXT)
    places = pc.index_in(words, value_set=keys).fill_null(-1).to_numpy().copy()
    is_unmatched = np.ones(len(keys) + 1, bool)
    is_unmatched[places] = False
    unmatched = np.flatnonzero(is_unmatched[:-1])
    # The rest are read as a query would be, so that `Mug` finds `mug` in a model that is in lower case.
    others = unmatched
    if lexicon.tokenizer.keeps_tokens_as_typed:
        others = unmatched[~pc.string_is_ascii(keys.take(unmatched)).to_numpy(zero_copy_only=False)]
    for place, row in zip(others.tolist(), lexicon.rows(keys.take(others).to_pylist()), strict=True):
        if row is not None:
            is_unmatched[place] = False
            places[row] = place if places[row] < 0 else places[row]
    return places, np.flatnonzero(is_unmatched[:-1])
