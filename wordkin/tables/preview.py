"""The first rows of a file as training would read them, so that a user can pick its columns."""

from contextlib import closing, suppress
from pathlib import Path

from typing_extensions import TypedDict

from wordkin.errors import BadInput
from wordkin.options import TableOptions
from wordkin.tables.reader import open_table
from wordkin.tables.table import Table
from wordkin.text.packing import members

_ROWS, _COLUMNS, _CELL = 5, 100, 200  # the last is in characters


class Preview(TypedDict):
    """Plain text has no `columns`, and each of its `rows` is one line."""

    columns: list[str]
    rows: list[list[str | None]]


def preview(path: Path, name: str, options: TableOptions) -> Preview:
    columns = _first_column_names(path, name, options)
    # A column at a time where one can't be read, as one of objects can't. It may not be needed.
    with suppress(BadInput):
        return Preview(columns=columns, rows=_rows(path, name, options, list(range(len(columns)))))
    cells = []
    for place in range(len(columns)):
        with suppress(BadInput):
            cells.append([cell for (cell,) in _rows(path, name, options, [place])])
            continue
        cells.append([None] * _ROWS)
    return Preview(columns=columns, rows=list(map(list, zip(*cells, strict=False))))


def _first_column_names(path: Path, name: str, options: TableOptions) -> list[str]:
    with closing(members(path, name)) as files:
        table = next((open_table(member, options) for member in files), None)
        return table.columns[:_COLUMNS] if isinstance(table, Table) else []


def _rows(path: Path, name: str, options: TableOptions, places: list[int]) -> list[list[str | None]]:
    with closing(members(path, name)) as files:
        for table in (open_table(member, options) for member in files):
            if not isinstance(table, Table):
                return [[line[:_CELL]] for line in next(table, "").split("\n", _ROWS)[:_ROWS] if line.strip()]
            columns = (column[:_ROWS].to_pylist() for column in next(table.read(places), []))
            return [[None if cell is None else str(cell)[:_CELL] for cell in row] for row in zip(*columns, strict=True)]
    return []
