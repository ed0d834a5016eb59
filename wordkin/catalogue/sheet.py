"""A catalogue's files or data frame as one flat table, whose columns have yet to be given their kinds."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from wordkin.catalogue.kinds import LARGEST_NUMBER, MAX_FIELDS, TEXT, is_field_name
from wordkin.errors import BadInput
from wordkin.options import TableOptions
from wordkin.tables.columns import with_nulls
from wordkin.tables.delimited import DelimitedTable
from wordkin.tables.frames import FRAME, as_arrow
from wordkin.tables.parquet import ParquetTable, as_strings, holds_objects, is_list, parquet_errors
from wordkin.tables.reader import open_table
from wordkin.tables.records import JsonTable, Number
from wordkin.text.packing import members

TYPED, JSON, WORKBOOK = "typed", "json", "xlsx"  # the dialects that have no delimiter
TOO_MANY = f"are the emptiest, past the limit of {MAX_FIELDS} fields"
_TEXT_TYPES = (pa.string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view())
_OBJECTS = "hold lists of objects"


@dataclass
class Sheet:
    name: str  # what errors call it
    dialect: str
    columns: dict[str, pa.Array] = field(default_factory=dict)
    json_numbers: set[str] = field(default_factory=set)  # columns that are kept as typed, since one may be the key
    unusable: dict[str, str] = field(default_factory=dict)  # columns, with the reason
    left_out: Counter[str] = field(default_factory=Counter)  # rows, by reason
    hint: str = ""  # what else to try, when a column isn't found

    def add(self, name: str, column: pa.Array) -> None:
        """A column with no name is a frame's index or a spreadsheet's margin."""
        name = name if name.isprintable() else " ".join(name.split())
        if name in self.columns:
            raise BadInput(f"{self.name} has 2 columns named {name!r}. Rename all but one.")
        if is_field_name(name):
            self.columns[name] = column
        elif name or (self.columns and column.null_count < len(column)):
            self.unusable[name] = "have no name, or one that starts with $ or can't be printed"


def from_frame(frame: Any) -> Sheet:
    return _from_arrow(FRAME, as_arrow(frame))


def from_files(
    path: Path, name: str, options: TableOptions, wanted: Sequence[str], is_key: Callable[[str], bool]
) -> Sheet:
    """The parts in a folder or an archive are one table. `is_key` tells the name of an item's key."""
    parts = []
    for member in members(path, name):
        table = open_table(member, options, wanted, least_width=1)
        if isinstance(table, ParquetTable):
            parts.append(_from_arrow(table.name, table.whole()))
        elif isinstance(table, JsonTable):
            parts.append(_from_records(table.name, _unwrapped(table.whole(), is_key)))
        elif isinstance(table, DelimitedTable):
            parts.append(_from_cells(table, WORKBOOK if member.is_workbook else table.layout.delimiter, options))
    if not (parts := [part for part in parts if part.columns]):
        raise BadInput(f"{name} has no rows.")
    return parts[0] if len(parts) == 1 else _joined(name, parts)


def _joined(name: str, parts: list[Sheet]) -> Sheet:
    """Only JSON's parts may differ in their columns, as it leaves out empty fields."""
    first, fault = (
        parts[0],
        f"{name} holds files with different columns. A catalogue is one table: `sql` can join them.",
    )
    if any(
        part.dialect != first.dialect or (first.dialect != JSON and part.columns.keys() != first.columns.keys())
        for part in parts
    ):
        raise BadInput(fault)
    try:
        whole = pa.concat_tables([pa.table(part.columns) for part in parts], promote_options="permissive")
    except pa.ArrowException:
        raise BadInput(fault) from None
    texts = {
        column
        for part in parts
        for column, cells in part.columns.items()
        if cells.type == TEXT and column not in part.json_numbers
    }
    return Sheet(
        name=name,
        dialect=first.dialect,
        columns={column: whole[column].combine_chunks() for column in whole.column_names},
        json_numbers={column for part in parts for column in part.json_numbers} - texts,
        unusable={column: reason for part in parts for column, reason in part.unusable.items()},
        left_out=sum((part.left_out for part in parts), Counter()),
    )


def _from_cells(table: DelimitedTable, dialect: str, options: TableOptions) -> Sheet:
    sheet = Sheet(table.name, dialect, left_out=table.left_out, hint=table.hint)
    batches = list(table.read_typed(range(len(table.columns))))
    for name, parts in zip(table.columns, zip(*batches, strict=True), strict=False):
        sheet.add(name, with_nulls(pa.concat_arrays([part.cast(TEXT) for part in parts]), options.null_values))
    return sheet


def _from_arrow(name: str, table: pa.Table) -> Sheet:
    sheet = Sheet(name, TYPED)
    with parquet_errors(name):
        for column, values in zip(table.column_names, table.columns, strict=True):
            _add_typed(sheet, column, values.combine_chunks())
    return sheet


def _add_typed(sheet: Sheet, name: str, column: pa.Array) -> None:
    kind = column.type
    if pa.types.is_map(kind):
        column = column.cast(pa.map_(pa.string(), kind.item_type))
        for key in column.keys.unique().to_pylist()[: 2 * MAX_FIELDS]:
            _add_typed(sheet, f"{name}.{key}", pc.map_lookup(column, key, "first"))
    elif pa.types.is_struct(kind):
        for part, values in zip(kind, column.flatten(), strict=True):
            _add_typed(sheet, f"{name}.{part.name}", values)
    elif holds_objects(kind):
        sheet.unusable[name] = _OBJECTS
    elif is_list(kind) and is_list(kind.value_type):
        lists = [cell and list(_elements(cell)) for cell in as_strings(column).to_pylist()]
        sheet.add(name, pa.array(lists, pa.list_(TEXT)))
    else:
        try:
            sheet.add(name, column.cast(TEXT) if kind in _TEXT_TYPES else column)
        except pa.ArrowInvalid:
            sheet.unusable[name] = "hold bytes that are not text"


def _unwrapped(records: list[dict[str, Any]], is_key: Callable[[str], bool]) -> list[dict[str, Any]]:
    """An API's answer is one object, which has no key of its own and one list of objects."""
    if len(records) != 1 or any(map(is_key, records[0])):
        return records
    lists = [value for _, value in _fields(records[0]) if isinstance(value, list) and value]
    lists = [rows for rows in lists if all(isinstance(row, dict) for row in rows)]
    return lists[0] if len(lists) == 1 else records


def _from_records(name: str, records: list[dict[str, Any]]) -> Sheet:
    sheet, rows = Sheet(name, JSON), [dict(_fields(record)) for record in records]
    counts = Counter(chain.from_iterable(rows))
    commonest = dict(counts.most_common(2 * MAX_FIELDS))  # so that a column is not built for each of thousands
    for column in counts:
        if column in commonest:
            _add_values(sheet, column, [row.get(column) for row in rows])
        else:
            sheet.unusable[column] = TOO_MANY
    for column in [column for column, cells in sheet.columns.items() if pa.types.is_null(cells.type)]:
        if any(other.startswith(f"{column}.") for other in counts):  # an object that some rows lack
            del sheet.columns[column]
    return sheet


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if type(value) is dict:
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _elements(value: Any) -> Iterator[Any]:
    """Of lists within lists, or a lone value."""
    return chain.from_iterable(map(_elements, value)) if type(value) is list else iter([value])


def _add_values(sheet: Sheet, name: str, values: list[Any]) -> None:
    """Where rows disagree, a lone value joins the lists, and numbers and booleans join the text."""
    scalars = values
    if has_lists := list in set(map(type, values)):
        values = [None if value is None else list(_elements(value)) for value in values]
        scalars = list(chain.from_iterable(filter(None, values)))
    types = set(map(type, scalars)) - {type(None)}
    if dict in types:
        sheet.unusable[name] = _OBJECTS
        return
    if not has_lists and types <= {bool}:
        sheet.add(name, pa.array(values))
        return
    if types == {Number} and all(len(one) < 16 or abs(float(one)) < LARGEST_NUMBER for one in scalars if one):
        sheet.json_numbers.add(name)
    try:
        column = pa.array(values, pa.list_(TEXT) if has_lists else TEXT)
    except (pa.ArrowException, UnicodeEncodeError):
        column = pa.array(list(map(_as_text, values)), pa.list_(TEXT) if has_lists else TEXT)
    sheet.add(name, column if has_lists else with_nulls(column, ()))


def _as_text(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_text, value))
    return json.dumps(value) if isinstance(value, bool) else value and value.encode(errors="replace").decode()
