"""Vectors in a table: a column of keys, and a column of lists or a column for each dimension."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordkin.arrays import Floats
from wordkin.errors import BadInput
from wordkin.formats.vector_file import NUMBER, Rows, VectorFile, is_header, not_vectors
from wordkin.options import ImportOptions
from wordkin.tables.delimited import DelimitedTable
from wordkin.tables.ids import Ids
from wordkin.tables.lists import as_lists
from wordkin.tables.parquet import ParquetTable, as_strings, is_list, parquet_errors
from wordkin.tables.table import Table, fold, unknown_columns

_USUAL_KEYS = ("word", "key", "token", "id", "item", "item id", "sku")
_FRACTION = r"^[-+]?\d*[.,]\d+([eE]-\d+|[eE]\+00)?$"


def open_vector_table(table: Table, options: ImportOptions) -> VectorFile:
    table = _with_true_header(table)
    dimensions = _vector_places(table, options)
    key = _key_place(table, options, dimensions)
    dimensions = [place for place in dimensions if place != key]
    counts = [place for place, name in enumerate(table.columns) if name == "count" and place not in (key, *dimensions)]
    ids, are_lists = Ids(table.name, table.columns[key]), len(dimensions) == 1 and table.holds_lists(dimensions[0])

    def rows(batch: list[Any]) -> Rows:
        cells = batch[1 : 1 + len(dimensions)]
        with parquet_errors(table.name):
            keys = ids.read(as_strings(batch[0])).fill_null("").cast(pa.binary()).to_pylist()
        vectors = _from_lists(table.name, cells[0]) if are_lists else _from_columns(table.name, cells)
        has_counts = counts and pa.types.is_integer(batch[-1].type) and not batch[-1].null_count
        return Rows(keys, vectors, batch[-1].cast(pa.int64()).to_numpy() if has_counts else None)

    batches = (_without_blank_rows(batch) for batch in table.read_typed([key, *dimensions, *counts]))
    blocks = (rows(batch) for batch in batches if len(batch[0]))
    if not dimensions or (first := next(blocks, None)) is None:
        raise not_vectors(table.name)
    if not options.key_column and 2 * pc.match_substring_regex(pa.array(first.keys), _FRACTION).true_count > len(
        first.keys
    ):
        raise BadInput(
            f"{table.name} has no keys: its first column holds numbers like the rest. Add a column of keys, or for the "
            "Projector's files import the zip or the folder that also has metadata.tsv.",
            option="key_column",
        )
    names = [table.columns[place] for place in (key, *dimensions)]
    format, dim = "parquet" if isinstance(table, ParquetTable) else "table", first.vectors.shape[1]
    return VectorFile(format, None, dim, _of_one_dim(table.name, dim, chain([first], blocks)), names)


def open_projector(table: Table, metadata: str) -> VectorFile:
    """`metadata` has a line for each row. It has a header only if it has several columns, and no quoting."""
    lines = [line.split("\t") for line in metadata.removesuffix("\n").split("\n")]
    header = lines.pop(0) if len(lines[0]) > 1 else []
    has_counts = header[1:2] == ["count"] and all(line[1:2] and line[1].isdecimal() for line in lines)
    table = table.without_header() if isinstance(table, DelimitedTable) else table

    def rows() -> Iterator[Rows]:
        done = 0
        for batch in table.read_typed(range(len(table.columns))):
            own, done = lines[done : done + len(batch[0])], done + len(batch[0])
            if done <= len(lines):
                counts = np.array([int(line[1][:18]) for line in own]) if has_counts else None
                yield Rows([line[0].encode() for line in own], _from_columns(table.name, batch), counts)
        if done != len(lines):
            raise BadInput(f"{table.name} has {done:,} rows, and metadata.tsv has {len(lines):,} keys.")

    return VectorFile("projector", None, len(table.columns), rows())


def _with_true_header(table: Table) -> Table:
    if not isinstance(table, DelimitedTable):
        return table
    first, *later = table.layout.first_rows[table.layout.titles :]
    if not later and is_header(first, first):
        raise not_vectors(table.name)
    return table if is_header(first, (later or [first])[0]) else table.without_header()


def _vector_places(table: Table, options: ImportOptions) -> list[int]:
    """One column of lists, or those that are numbered alike, as V1 and V2 are, or else all but the first."""
    if options.vector_column:
        return table.find([options.vector_column])
    places = range(len(table.columns))
    if lists := list(filter(table.holds_lists, places)):
        if len(lists) > 1 and "vector" not in table.columns:
            raise unknown_columns(f"Name the vector_column of {table.name}.", table.columns, option="vector_column")
        return lists if len(lists) == 1 else table.find(["vector"])
    stems = {place: match[1] for place in places if (match := re.fullmatch(r"(\D*)\d+", table.columns[place]))}
    if len(stems) < 2:
        return list(places[0 if options.key_column else 1 :])
    commonest = Counter(stems.values()).most_common(1)[0][0]
    return [place for place, stem in stems.items() if stem == commonest]


def _key_place(table: Table, options: ImportOptions, dimensions: Sequence[int]) -> int:
    if options.key_column:
        return table.find([options.key_column])[0]
    others = [place for place, name in enumerate(table.columns) if place not in dimensions and name != "count"]
    usual = [place for place in others if fold(table.columns[place]) in _USUAL_KEYS]
    if len(found := usual or others or [0]) > 1:
        raise unknown_columns(f"Name the key_column of {table.name}.", table.columns, option="key_column")
    return found[0]


def _without_blank_rows(batch: list[Any]) -> list[Any]:
    if not batch[0].null_count:
        return batch
    has_value = np.any([column.is_valid().to_numpy(zero_copy_only=False) for column in batch], axis=0)
    return [column.filter(has_value) for column in batch]


def _from_lists(name: str, cells: Any) -> Floats:
    lists = cells if is_list(cells.type) else as_lists(cells)
    if len(lengths := lists.value_lengths().unique().to_pylist()) > 1 or not lengths[0]:
        raise BadInput(f"{name} has vectors of different lengths, or empty ones: {lengths[:3]}.")
    return _numbers(name, lists.flatten()).reshape(len(lists), -1)


def _from_columns(name: str, columns: Sequence[Any]) -> Floats:
    return np.stack([_numbers(name, column) for column in columns], axis=1)


def _numbers(name: str, cells: Any) -> Floats:
    """An empty cell is NaN. A vector has no thousands, so a comma marks decimals."""
    if not (pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)):
        with parquet_errors(name):
            cells = pc.replace_substring(pc.utf8_trim(as_strings(cells), " "), ",", ".")
        try:
            cells = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            stray = next((cell for cell in cells.drop_null().to_pylist() if not NUMBER.fullmatch(cell)), "")
            raise BadInput(
                f"{name} is not a vector file: it has {stray!r:.40} among its numbers. "
                "If it is a table with other columns, name its key_column and its vector_column."
            ) from None
    return cells.cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)


def _of_one_dim(name: str, dim: int, blocks: Iterator[Rows]) -> Iterator[Rows]:
    for block in blocks:
        if block.vectors.shape[1] != dim:
            raise BadInput(f"{name} has vectors of different lengths. The first has {dim} numbers.")
        yield block
