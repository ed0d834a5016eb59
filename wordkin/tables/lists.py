"""Lists that were written into one cell, as JSON, Python, NumPy, Spark and PostgreSQL write them."""

import ast
import json
import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from wordkin.tables.table import Column

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_BARE = r"""[^\[\]{}"',:=\s][^\[\]{}",]*"""  # no colon first, so that an object is no list
_LIST = rf"(?s)^(\[({_QUOTED}|{_BARE}|[\[\],\s])*\]|\{{({_QUOTED}|{_BARE}|[,\s])*\}})$"
_ELEMENT = re.compile(f"{_QUOTED}|{_BARE}", re.DOTALL)
_SPACED_NUMBERS = re.compile(r"\[[-+\d.e\s]*\]")
_NULLS = {"None", "null", "NULL", "nan"}


def are_lists(cells: Column) -> bool:
    """Whether every cell is one. A column of single words in brackets, such as `[deleted]`, is text."""
    if cells.null_count == len(cells):
        return False
    if any(pc.match_substring_regex(part, _LIST).false_count for part in (cells[:100], cells)):
        return False
    return pc.match_substring_regex(cells, r"""[,"']|^.[-\d.\s]*.$|^\{""").true_count > 0


def as_lists(cells: Column) -> Column:
    """Each element as it was typed. Lists within a list are joined, and a cell that is no list is a list of one."""
    is_list = pc.match_substring_regex(cells, _LIST).to_pylist()
    lists = [
        _elements(cell) if fits else cell and [cell] for cell, fits in zip(cells.to_pylist(), is_list, strict=True)
    ]
    return pa.array([None if one == "" else one for one in lists], pa.list_(pa.string()))


def _elements(cell: str) -> list[str | None]:
    found = cell[1:-1].split() if _SPACED_NUMBERS.fullmatch(cell) else _ELEMENT.findall(cell)
    return [None if element in _NULLS else _unquoted(element.strip()) for element in found]


def _unquoted(element: str) -> str:
    if element[0] not in "\"'":
        return element
    if "\\" in element:
        with suppress(ValueError, SyntaxError):
            text = json.loads(element) if element[0] == '"' else ast.literal_eval(element)
            return text.encode(errors="replace").decode()
    return element[1:-1]
