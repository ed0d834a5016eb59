"""The catalogue at one moment: a table that is mapped from disk, and the items that have changed since it was written."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Self
from zlib import crc32

import pyarrow as pa
import pyarrow.compute as pc

from wordkin.catalogue.cells import from_typed
from wordkin.catalogue.kinds import ELEMENTS, TEXT, TYPES, Fields, Kinds, as_column, as_typed, kind_of_type, kinds_with
from wordkin.catalogue.schema import Schema
from wordkin.text.keys import checksum_index

Changes = Mapping[str, Fields | None]  # each item's fields as they now are, or None for one that was removed
_OWN_COLUMNS = 2  # the keys and their index, which come before the fields


def as_table(keys: pa.Array, fields: Mapping[str, pa.Array]) -> pa.RecordBatch:
    index = checksum_index(keys.cast(pa.large_binary()).to_numpy(zero_copy_only=False))
    return pa.record_batch([keys, pa.array(index), *fields.values()], names=["$key", "$index", *fields])


class Catalogue:
    """It never changes, so threads can share it. A row of `table` is called a place, as a row is a version's."""

    def __init__(self, table: pa.RecordBatch, kinds: Kinds | None = None) -> None:
        """`kinds` are those of any fields that the table has no values of."""
        self.table, self.keys = table, table.column(0)
        self.columns = dict(zip(table.column_names[_OWN_COLUMNS:], table.columns[_OWN_COLUMNS:], strict=True))
        self.kinds: Kinds = {name: kind_of_type(column.type) for name, column in self.columns.items()}
        self.kinds = {**self.kinds, **(kinds or {})}
        self.changes: Changes = {}
        self.history: Sequence[str] = ()  # the key of each change, so that a reader can catch up from where it was
        self._index = table.column(1).to_numpy().data.cast("B").cast("Q")

    @property
    def schema(self) -> Schema:
        return Schema.of(self.table)

    def changed(self, batches: Iterable[Changes]) -> Self:
        """It refuses nothing: changes are checked before they are written."""
        later, changes, history = copy(self), dict(self.changes), list(self.history)
        for batch in batches:
            for fields in batch.values():
                later.kinds = kinds_with(later.kinds, fields or {})
            changes |= batch
            history += batch
        later.changes, later.history = changes, history
        return later

    def __len__(self) -> int:
        gained = ((fields is not None) - (self.place(key) is not None) for key, fields in self.changes.items())
        return len(self.table) + sum(gained)

    def place(self, key: str) -> int | None:
        checksum = crc32(key.encode(errors="surrogatepass"))
        at = bisect_left(self._index, checksum << 32)
        while at < len(self._index) and self._index[at] >> 32 == checksum:
            if self.keys[place := self._index[at] & 0xFFFFFFFF].as_py() == key:
                return place
            at += 1
        return None

    def get(self, key: str, names: Iterable[str] | None = None) -> Fields | None:
        """An item's fields, or those named, with None where it has no value."""
        names = self.kinds if names is None else names
        if key in self.changes:
            return (
                None if (fields := self.changes[key]) is None else {name: self._value(fields, name) for name in names}
            )
        return None if (place := self.place(key)) is None else self.at(place, names)

    def _value(self, fields: Fields, name: str) -> Any:
        """A journal of format 1 may have an empty list in a field that went on to hold no lists."""
        value = fields.get(name)
        return None if value == [] and self.kinds.get(name) not in ELEMENTS else value

    def at(self, place: int, names: Iterable[str]) -> Fields:
        columns = self.columns
        return {name: as_typed(columns[name][place].as_py()) if name in columns else None for name in names}

    def column(self, name: str) -> pa.Array:
        """Of the table. A field that came later has no values there."""
        column = self.columns.get(name)
        if column is None or pa.types.is_null(column.type):
            return pa.nulls(len(self.table), TYPES[self.kinds[name]])
        return column

    def changed_column(self, name: str, keys: Iterable[str]) -> pa.Array:
        return as_column([self._value(self.changes[key] or {}, name) for key in keys], self.kinds[name])

    def current_column(self, name: str) -> pa.Array:
        """With the changes in it: the items that have not changed, and then the rest."""
        if not self.changes:
            return self.column(name)
        kept = self.column(name).filter(self._is_unchanged()).cast(TYPES[self.kinds[name]])
        return pa.concat_arrays([kept, self.changed_column(name, self._present_changes())])

    def _is_unchanged(self) -> pa.Array:
        return pc.invert(pc.is_in(self.keys, pa.array(self.changes, TEXT)))

    def _present_changes(self) -> list[str]:
        return [key for key, fields in self.changes.items() if fields is not None]

    def merged(self, names: Iterable[str] | None = None) -> pa.RecordBatch:
        """A table that has the changes in it, of every field or of those named."""
        fields = {}
        for name in self.kinds if names is None else names:
            column = self.current_column(name).cast(TYPES[self.kinds[name]])
            values = column.flatten() if self.kinds[name] in ELEMENTS else column
            has_values = values.null_count < len(values)
            fields[name] = from_typed(column) if has_values else column  # with none, it keeps its kind
        keys = pa.concat_arrays([self.keys.filter(self._is_unchanged()), pa.array(self._present_changes(), TEXT)])
        return self.schema.stored_in(as_table(keys, fields)) if names is None else as_table(keys, fields)


def empty_table() -> pa.RecordBatch:
    return as_table(pa.array([], TEXT), {})
