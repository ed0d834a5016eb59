"""Parquet files, and the typed columns that they and data frames have, as strings."""

import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wordkin.errors import BadInput
from wordkin.tables.table import USE_SQL, Column, Table
from wordkin.text.packing import Member

_BATCH = 1 << 14  # rows, which may be whole documents


class ParquetTable(Table):
    def __init__(self, member: Member) -> None:
        with parquet_errors(member.name):
            self._file = pq.ParquetFile(member.stream)
        super().__init__(member.name, self._file.schema_arrow.names)

    def holds_lists(self, place: int) -> bool:
        return is_list(self._file.schema_arrow.types[place])

    def whole(self) -> pa.Table:
        """With the types that the file has."""
        with parquet_errors(self.name):
            return self._file.read()

    def read(self, places: Sequence[int]) -> Iterator[list[Column]]:
        for place in places:
            if holds_objects(self._file.schema_arrow.types[place]):
                raise BadInput(f"{self.name} has objects in its column {self.columns[place]!r}. {USE_SQL}")
        with parquet_errors(self.name):
            yield from (list(map(as_strings, batch)) for batch in self.read_typed(places))

    def read_typed(self, places: Sequence[int]) -> Iterator[list[Any]]:
        names = [self.columns[place] for place in places]
        with parquet_errors(self.name):
            for batch in self._file.iter_batches(_BATCH, columns=list(set(names)), use_threads=False):
                yield [batch[name] for name in names]


@contextmanager
def parquet_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise BadInput(f"{name} can't be read as Parquet with those columns: {error}") from None


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def holds_objects(kind: pa.DataType) -> bool:
    return holds_objects(kind.value_type) if is_list(kind) else pa.types.is_nested(kind)


def as_strings(column: Column) -> Column:
    """Each value as a person would type it."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        return as_strings(column.storage)
    if pa.types.is_dictionary(kind):
        return as_strings(column.dictionary).take(column.indices)
    if is_list(kind):
        lists = column.cast(pa.list_(kind.value_type))
        offsets = pc.subtract(lists.offsets, lists.offsets[0])
        values = lists.values[lists.offsets[0].as_py() : lists.offsets[-1].as_py()]
        return pa.ListArray.from_arrays(offsets, as_strings(values), mask=lists.is_null())
    if kind == pa.binary(16):
        encoded = column.dictionary_encode()
        names = list(map(_text_or_uuid, encoded.dictionary.to_pylist()))
        return pa.array(names, pa.string()).take(encoded.indices)
    if pa.types.is_floating(kind):  # as pandas stores whole numbers once one is missing
        wide = column.cast(pa.float64())
        is_whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), 2.0**63))
        whole = pc.if_else(is_whole, wide, 0.0).cast(pa.int64(), safe=False).cast(pa.string())
        return pc.if_else(pc.is_nan(wide), None, pc.if_else(is_whole, whole, column.cast(pa.string())))
    if pa.types.is_decimal(kind) and kind.scale > 0:  # as warehouses store whole numbers
        text = pc.replace_substring_regex(column.cast(pa.string()), r"^0E-\d+$", "0")
        return pc.replace_substring_regex(text, r"\.0+$", "")
    return column.cast(pa.string())


def _text_or_uuid(value: bytes) -> str:
    text = re.fullmatch(rb"([ -~]+)\0*", value)
    return text[1].decode() if text else str(uuid.UUID(bytes=value))
