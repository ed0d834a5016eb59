"""A table's columns with their nulls, and as text or as tokens."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordkin.arrays import Ints
from wordkin.options import DEFAULT_NULLS
from wordkin.tables.ids import Ids
from wordkin.tables.table import Column, Table, Tally

_ALWAYS_NULL = ("", "0000-00-00", "0000-00-00 00:00:00")  # MySQL writes a missing date as zeros


def read_columns(
    table: Table, places: Sequence[int], null_values: Sequence[str], tally: Tally, *, ids: Collection[int] = ()
) -> Iterator[list[Column]]:
    """With their nulls, whatever the table's format. The columns at the places `ids` are read as ids."""
    readers = {place: Ids(table.name, table.columns[place]) for place in ids}
    for batch in table.read(places):
        tally.rows += len(batch[0])
        columns = (with_nulls(column, null_values) for column in batch)
        yield [
            readers[at].read(column) if at in readers else column for at, column in zip(places, columns, strict=True)
        ]
    tally.rows += table.left_out.total()
    tally.left_out += table.left_out


def with_nulls(column: Column, null_values: Sequence[str]) -> Column:
    """Trimmed, with blank cells as nulls, and those that the user named as nulls."""
    if pa.types.is_list(column.type):
        return pa.ListArray.from_arrays(column.offsets, with_nulls(column.values, null_values))
    nulls = [*_ALWAYS_NULL, *(value for value in null_values if value not in DEFAULT_NULLS)]
    trimmed = pc.utf8_trim(column, " ")
    is_null = pc.is_in(trimmed, pa.array(nulls, column.type))
    return pc.if_else(is_null, None, trimmed) if is_null.true_count else trimmed


def as_text(column: Column, tally: Tally) -> str:
    if pa.types.is_list(column.type):
        column = pa.array([" ".join(filter(None, tokens)) or None for tokens in column.to_pylist()], pa.string())
    tally.left_out["have no text"] += column.null_count
    return "\n".join([*column.drop_null().to_pylist(), ""]).replace("\0", " ").replace("\r", "\n")


def as_tokens(column: Column, tally: Tally) -> Column:
    """A column of lists, as their tokens with a null after each list. A null in a list costs only itself."""
    tokens, rows = column.flatten(), pc.list_parent_indices(column).to_numpy()
    is_token = pc.invert(pc.match_substring(tokens, "\0")).fill_null(False)
    lengths = np.bincount(rows[is_token.to_numpy(zero_copy_only=False)], minlength=len(column))
    tally.left_out["have no text"] += int((lengths == 0).sum())
    return with_line_ends(tokens.filter(is_token), np.cumsum(lengths))


def with_line_ends(tokens: Column, before: Ints) -> Column:
    """With a null put in before each of those places."""
    rows = np.insert(np.arange(len(tokens)), before, -1)
    return tokens.take(pa.array(rows, mask=rows < 0))
