"""A version beside its model's catalogue: which rows pass a filter, their fields, and the items that are new."""

import threading
from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordkin.arrays import Array, Floats, Ints
from wordkin.catalogue.item_features import compose
from wordkin.catalogue.kinds import TEXT, Fields
from wordkin.catalogue.snapshot import Catalogue
from wordkin.catalogue.where import Where, passes
from wordkin.search.row_filter import RowFilter
from wordkin.system.pace import slow_work
from wordkin.version import Version

_QUICK_ROWS, _QUICK_CHANGES = 20_000, 200  # that are filtered, or taken in, in under a millisecond
_FILTER_BYTES, _MOST_FILTERS = 1 << 26, 1000  # that are remembered


class _Filtered(NamedTuple):
    changes: int  # of the catalogue's history, that it has taken in
    ruled_out: Array
    rows: RowFilter


class CatalogueView:
    """It is of one moment, so threads can share it. `updated` gives a later one, at the cost of the changes alone."""

    def __init__(self, version: Version, catalogue: Catalogue) -> None:
        slow_work()
        self.own = self.extended = version  # the second has the new items too
        self.catalogue = Catalogue(catalogue.table)
        self._places, unmatched = _join(version, self.catalogue.keys)  # for each row, or -1
        self._changed_keys: dict[int, str] = {}  # by row
        self._filtered: dict[Where, _Filtered] = {}
        self._lock = threading.Lock()
        self._new: dict[str, Floats] = {}
        self._new_places: dict[str, int] = {}
        if version.feature_columns and len(unmatched):
            table = self.catalogue.table.take(unmatched)
            keys = table.column(0).to_pylist()
            items = table.select([name for name in version.feature_columns if name in catalogue.columns]).to_pylist()
            self._new_places = dict(zip(keys, unmatched.tolist(), strict=True))
            self._compose(dict(zip(keys, items, strict=False)))

    def updated(self, catalogue: Catalogue) -> Self:
        """`catalogue` has the same table, and as many changes or more."""
        if not (keys := list(dict.fromkeys(catalogue.history[len(self.catalogue.history) :]))):
            return self
        if len(keys) > _QUICK_CHANGES:
            slow_work()
        later, rows = copy(self), self.own.lexicon.rows(keys)
        later.catalogue = catalogue
        later._changed_keys = self._changed_keys | {
            row: key for key, row in zip(keys, rows, strict=True) if row is not None
        }
        names = self.own.feature_columns
        unknown = [key for key, row in zip(keys, rows, strict=True) if row is None] if names else []
        items = {key: catalogue.get(key, names) for key in unknown}
        if items := {key: fields for key, fields in items.items() if fields != self.catalogue.get(key, names)}:
            later._compose(items)
        return later

    def _compose(self, items: dict[str, Fields | None]) -> None:
        """An item that has none of the version's features has no vector."""
        slow_work()
        present = {key: fields for key, fields in items.items() if fields}
        vectors = compose(self.own, present.values())
        self._new = {key: vector for key, vector in self._new.items() if key not in items}
        self._new |= {key: vector for key, vector in zip(present, vectors, strict=True) if vector.any()}
        keys = sorted(self._new)  # so that ties fall alike in every process
        self.extended = self.own.with_new_items(keys, np.stack([self._new[key] for key in keys])) if keys else self.own
        self._filtered = {}
        self.__dict__.pop("_all_places", None)

    @cached_property
    def _all_places(self) -> Ints:
        new = [self._new_places.get(key, -1) for key in self.extended.lexicon.new_keys]
        return np.append(self._places, new).astype(np.int32) if new else self._places

    def passing(self, where: Where) -> RowFilter:
        """Over the rows of `extended`. An item that the catalogue lacks passes no filter."""
        history, known = self.catalogue.history, self._filtered.get(where)
        if known and known.changes == len(history):
            return known.rows
        if known and known.changes < len(history):
            done, ruled_out = known.changes, known.ruled_out.copy()
        else:
            if len(self._places) + len(self.catalogue.table) > _QUICK_ROWS:
                slow_work()
            done, ruled_out = 0, np.append(~passes(where, self.catalogue.column), True).take(self._all_places)
        if len(history) - done > _QUICK_CHANGES:
            slow_work()
        keys = list(dict.fromkeys(history[done:]))
        changed = {
            row: key for key, row in zip(keys, self.extended.lexicon.item_rows(keys), strict=True) if row is not None
        }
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

    def fields(self, words: Iterable[str], names: Sequence[str]) -> list[Fields | None]:
        """None for an item that the catalogue lacks."""
        return [self._fields(word, names) for word in words]

    def _fields(self, word: str, names: Sequence[str]) -> Fields | None:
        if (row := self.own.lexicon.row(word)) is None:
            return self.catalogue.get(word, names)
        if row in self._changed_keys:
            return self.catalogue.get(self._changed_keys[row], names)
        return None if (place := int(self._places[row])) < 0 else self.catalogue.at(place, names)


def _join(version: Version, keys: pa.Array) -> tuple[Ints, Ints]:
    """Each row's place among `keys`, or -1, and the places that have no row."""
    words = pa.array(version.vocabulary.all, TEXT)
    places = pc.index_in(words, value_set=keys).fill_null(-1).to_numpy().copy()
    is_unmatched = np.ones(len(keys) + 1, bool)
    is_unmatched[places] = False
    unmatched = np.flatnonzero(is_unmatched[:-1])
    # The rest are read as a query would be, so that `Mug` finds `mug` in a model that is in lower case.
    others = unmatched
    if version.tokenizer.keeps_tokens_as_typed:
        others = unmatched[~pc.string_is_ascii(keys.take(unmatched)).to_numpy(zero_copy_only=False)]
    for place, row in zip(others.tolist(), version.lexicon.rows(keys.take(others).to_pylist()), strict=True):
        if row is not None:
            is_unmatched[place] = False
            places[row] = place if places[row] < 0 else places[row]
    return places, np.flatnonzero(is_unmatched[:-1])
