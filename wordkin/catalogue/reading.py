"""A file or a data frame, as a catalogue's keys and fields."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordkin.arrays import Array, Ints
from wordkin.catalogue.cells import from_cells, from_typed, from_values
from wordkin.catalogue.kinds import TEXT, check_field_names
from wordkin.catalogue.snapshot import as_table, key_index
from wordkin.errors import BadInput, TooLarge, UnknownColumns
from wordkin.options import TableOptions
from wordkin.system.cores import in_parallel
from wordkin.system.limits import MAX_TOKEN
from wordkin.tables.columns import read_columns
from wordkin.tables.frames import FRAME, as_arrow
from wordkin.tables.parquet import ParquetTable, as_strings, parquet_errors
from wordkin.tables.reader import open_table
from wordkin.tables.records import JsonTable, Number
from wordkin.tables.table import Table, Tally, find_columns, fold
from wordkin.text.packing import members

_USUAL_KEYS = ("key", "id", "item", "item id", "sku", "product id")


class Items(NamedTuple):
    table: pa.RecordBatch
    left_out: Counter[str]  # rows, by reason


def read_file(path: Path, name: str, key_column: str | None, options: TableOptions) -> Items:
    found = None
    for member in members(path, name):
        if found:
            raise BadInput(f"{name} holds several files. A catalogue is one table.")
        table = open_table(member, options, [key_column] if key_column else [], least_width=1)
        if not isinstance(table, Table):
            break
        found = _read(table, key_column, options)
    if not found:
        raise BadInput(f"{name} has no rows.")
    return found


def read_frame(frame: Any, key_column: str | None) -> Items:
    return _from_arrow(FRAME, as_arrow(frame), key_column)


def _read(table: Table, key_column: str | None, options: TableOptions) -> Items:
    if isinstance(table, ParquetTable):
        return _from_arrow(table.name, table.whole(), key_column)
    if isinstance(table, JsonTable):
        values = table.whole()
        key_name = list(values)[_key_place(table.name, list(values), key_column)]
        keys = pa.array([None if key is None else str(key) for key in values.pop(key_name)], TEXT)
        return _items(table.name, keys, {name: from_values(name, _as_numbers(row)) for name, row in values.items()})
    key_place = _key_place(table.name, table.columns, key_column, table.hint)
    places = [place for place, name in enumerate(table.columns) if name and place != key_place]
    names = _distinct(table.name, [table.columns[place] for place in places])
    batches = list(read_columns(table, [key_place, *places], options.null_values, tally := Tally()))
    if not batches:
        raise BadInput(f"{table.name} has no rows.")
    keys, *cells = (pa.concat_arrays([part.cast(TEXT) for part in parts]) for parts in zip(*batches, strict=True))
    columns = in_parallel(lambda pair: from_cells(*pair), zip(names, cells, strict=True))
    items = _items(table.name, keys, dict(zip(names, columns, strict=True)))
    return items._replace(left_out=items.left_out + tally.left_out)


def _as_numbers(values: Sequence[Any]) -> list[Any]:
    return [_as_numbers(v) if type(v) is list else v.value if type(v) is Number else v for v in values]


def _from_arrow(name: str, table: pa.Table, key_column: str | None) -> Items:
    key_place = _key_place(name, table.column_names, key_column)
    fields = table.remove_column(key_place)
    for field in fields.schema:
        if pa.types.is_struct(field.type) or pa.types.is_map(field.type):
            raise BadInput(f"{name} has objects in {field.name!r}. A field is text, a number, a boolean or a list.")
    with parquet_errors(name):
        keys = pc.utf8_trim(as_strings(table[key_place].combine_chunks()).cast(TEXT), " ")
        columns = in_parallel(lambda column: from_typed(column.combine_chunks()), fields.columns)
    return _items(name, keys, dict(zip(_distinct(name, fields.column_names), columns, strict=True)))


def _key_place(table: str, columns: list[str], key_column: str | None, hint: str = "") -> int:
    if key_column:
        return find_columns(table, columns, [key_column], hint)[0]
    if len(usual := [place for place, name in enumerate(columns) if fold(name) in _USUAL_KEYS]) != 1:
        choices = ", ".join(repr(name[:40]) for name in columns[:40] if name)
        raise UnknownColumns(
            f"Name the key_column of {table}, which has the items' ids. Its columns: {choices}.", columns
        )
    return usual[0]


def _distinct(table: str, names: list[str]) -> list[str]:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise BadInput(f"{table} has {count} columns named {name!r}. Rename all but one.")
    return names


def _items(table: str, keys: pa.Array, fields: dict[str, pa.Array]) -> Items:
    """Without the rows that have no key, and those that only repeat an earlier one."""
    check_field_names(list(fields))
    lengths = pc.utf8_length(keys).fill_null(0).to_numpy()
    if lengths.max(initial=0) > MAX_TOKEN:
        raise TooLarge(f"{table} has a key of {lengths.max():,} characters, and the limit is {MAX_TOKEN:,}.")
    is_kept = lengths > 0
    left_out = Counter({"have no key": int((~is_kept).sum())})
    if not is_kept.any():
        raise BadInput(f"{table} has no row with a key.")
    index = key_index(keys.fill_null(""))
    again, first = _repeats(keys, index, is_kept)
    if len(again):
        for name, column in fields.items():
            for row, one, other in zip(again, *(column.take(at).to_pylist() for at in (first, again)), strict=True):
                if one != other:
                    raise BadInput(
                        f"{table} has the key {keys[row].as_py()!r} twice, with {name} {one!r:.40} and "
                        f"{other!r:.40}. Keep one row for each item."
                    )
        is_kept[again], left_out["repeat an earlier row"] = False, len(again)
    if is_kept.all():
        return Items(as_table(keys, fields, index), Counter())
    return Items(
        as_table(keys.filter(is_kept), {name: column.filter(is_kept) for name, column in fields.items()}), +left_out
    )


def _repeats(keys: pa.Array, index: Array, has_key: Array) -> tuple[Ints, Ints]:
    """The rows whose key an earlier row has, and for each that row. Only keys that share a checksum are compared."""
    twins = np.flatnonzero(np.diff(index >> np.uint64(32)) == 0)
    rows = np.unique(index[np.append(twins, twins + 1)] & np.uint64(0xFFFFFFFF)).astype(int)
    rows = rows[has_key[rows]]
    ids = keys.take(rows).dictionary_encode().indices.to_numpy()
    _, firsts, groups = np.unique(ids, return_index=True, return_inverse=True)
    earliest = rows[firsts][groups]
    return rows[earliest != rows], earliest[earliest != rows]
