"""Opens a file as the kind of table that its content shows it to be."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from wordkin.options import TableOptions
from wordkin.tables.layout import basket_delimiter, find_layout, first_lines, looks_like_table
from wordkin.tables.table import Table
from wordkin.text.decoding import decode
from wordkin.text.packing import Member

# ruff: noqa: PLC0415 (each kind imports Arrow, 37 ms, which prose never needs)

PARQUET = rb"PAR1\x15"
_DELIMITED_SUFFIXES, _JSON_SUFFIXES = (".csv", ".tsv", ".tab", ".psv"), (".json", ".jsonl", ".ndjson")
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*(\[\s*){1,2}("[^"\n]*"|-?\d+)\s*,\s*["\d]')
_HEAD = 1 << 16  # characters that are looked at; Python's csv takes no cell of twice as many


def open_table(
    member: Member, options: TableOptions, wanted: Sequence[str] = (), *, least_width: int = 0
) -> Table | Iterator[str]:
    """The table, or the file's text if it is prose or is empty.

    `wanted` are the columns that the caller will ask for. Naming any, or a `least_width`, says that it is a table.
    """
    if member.suffix == ".parquet" or member.starts_with(PARQUET):
        from wordkin.tables.parquet import ParquetTable

        return ParquetTable(member)
    options = options._replace(delimiter=",") if member.is_workbook else options
    text = text_of(member, options.encoding)
    return open_text(member.name, text, options, wanted, least_width=least_width, suffix=member.suffix)


def text_of(member: Member, encoding: str = "utf-8") -> Iterator[str]:
    if not member.is_workbook:
        return decode(member.name, member.blocks(), encoding)
    from wordkin.tables.sheets import sheet_as_csv

    return sheet_as_csv(member)


def open_text(
    name: str,
    rest: Iterator[str],
    options: TableOptions,
    wanted: Sequence[str] = (),
    *,
    least_width: int = 0,
    suffix: str = "",
) -> Table | Iterator[str]:
    """As `open_table`, for a file's text."""
    head = ""
    while len(head) <= _HEAD and (block := next(rest, None)) is not None:
        head += block
    text = chain([head], rest)
    if not head.strip() or options.delimiter == "none":
        return text
    if suffix in _JSON_SUFFIXES or (_JSON.match(head) and not options.delimiter):
        from wordkin.tables.records import JsonTable

        return JsonTable(name, text)
    lines = first_lines(head if len(head) <= _HEAD else head[:_HEAD].rpartition("\n")[0] or head[:_HEAD])
    is_declared = (
        least_width or wanted or options.delimiter or options.header is not None or suffix in _DELIMITED_SUFFIXES
    )
    if not is_declared and not looks_like_table(lines):
        return text
    from wordkin.tables.delimited import BasketTable, DelimitedTable

    if is_declared and not (wanted or least_width) and (delimiter := basket_delimiter(lines, options)):
        return BasketTable(name, text, delimiter)
    table = DelimitedTable(name, text, find_layout(name, lines, options, wanted, least_width), options.null_values)
    if not is_declared:
        table.hint += " If it is plain text, set `delimiter: none`."
    return table
