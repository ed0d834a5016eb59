"""Reads files of analogies and of rated pairs, which are tables. What their columns hold tells which a file is."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wordkin.errors import BadInput
from wordkin.options import Analogy, RatedPair, TableOptions
from wordkin.tables.reader import PARQUET, open_table, open_text, text_of
from wordkin.tables.table import Table, fold, unknown_columns
from wordkin.text.packing import members

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")
_RATING = re.compile(r"(score|sim|rating|mean|average|related|human|gold).*|.* (score|rating|similarity)")
_SECTION = re.compile(r"section|type|category|relation")
_HEADING = re.compile(r"(word|item|term|w) ?[1a]")  # that only a header has
_NO_RATING = {"", "n/a", "na", "#n/a", "nan", "null", "none", "-", "?"}
_AS_TYPED = TableOptions(header=False, null_values=())

Rows = dict[str, list[str]]  # by their place in the file, as "line 3"


class Questions(NamedTuple):
    """It has `sections` or `pairs`."""

    sections: dict[str, list[Analogy]]
    pairs: list[RatedPair]
    columns: Sequence[str] = ()  # of a file, that they were read from


def read_questions(path: Path, name: str | None = None) -> Questions:
    name, texts = name or str(path), list[str]()
    for member in members(path, name):
        if member.starts_with(PARQUET) and isinstance(table := open_table(member, _AS_TYPED), Table):
            return _from_records(table)
        texts += text_of(member)
    return parse_questions(name, "".join(texts))


def parse_questions(name: str, text: str) -> Questions:
    lines = ["" if line.lstrip('" ')[:1] == "#" else line for line in text.removeprefix("\ufeff").splitlines()]
    lines = [line if line.strip(" \t,;") else "" for line in lines]
    table = open_text(name, iter(["\n".join(lines)]), _AS_TYPED, least_width=3)
    if not isinstance(table, Table):
        raise BadInput(f"{name} has no analogies and no rated pairs.")
    if table.columns[:1] != ["1"]:
        return _from_records(table)
    places, rows = [f"line {number}" for number, line in enumerate(lines, 1) if line], _cells(table)
    if len(rows) != len(places):
        raise BadInput(f"{name} has a quotation mark that is not closed on its line.")
    return _from_lines(name, dict(zip(places, rows, strict=True)))


def _cells(table: Table) -> list[list[str]]:
    batches = ([column.to_pylist() for column in batch] for batch in table.read(range(len(table.columns))))
    return [[str(cell or "").strip() for cell in row] for batch in batches for row in zip(*batch, strict=True)]


def _from_records(table: Table) -> Questions:
    rows = {f"row {number}": row for number, row in enumerate(_cells(table), 1) if any(row)}
    return _questions(table.name, rows, table.columns)


def _from_lines(name: str, rows: Rows) -> Questions:
    """Titles are a single cell, or lie above the first `: section`. A header has no number, and no rating is missing."""
    places = list(rows)
    start = next((at for at, place in enumerate(places[:3]) if rows[place][0].startswith(":")), None)
    if start is None:
        start = next((at for at, place in enumerate(places) if any(rows[place][1:])), 0)
    rows = {place: rows[place] for place in places[start:]}
    first, *others = rows.values()
    above_numbers = [cell for at, cell in enumerate(first) if _holds_numbers([row[at] for row in others])]
    is_header = any(cell.lower() not in _NO_RATING and not _NUMBER.fullmatch(cell) for cell in above_numbers)
    if not first[0].startswith(":") and (is_header or any(_HEADING.fullmatch(fold(cell)) for cell in first)):
        return _questions(name, dict(list(rows.items())[1:]), first)
    return _questions(name, rows, None)


def _holds_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in filled) > len(filled)


def _questions(name: str, rows: Rows, header: list[str] | None) -> Questions:
    body = [row for row in rows.values() if not row[0].startswith(":")]
    columns = {at: cells for at, cells in enumerate(zip(*body, strict=True)) if 2 * cells.count("") <= len(cells)}
    if 0 in columns and len(columns) > 3 and _numbers_rows(columns[0]) and (header or "." in "".join(body[0])):
        del columns[0]
    names = header or [str(at + 1) for at in range(len(body[0]) if body else 0)]
    used, section_at = _choose_columns(name, columns, names, has_header=bool(header))
    questions, section = Questions({}, [], [names[at] for at in used]), ""
    for place, row in rows.items():
        cells = [row[at] for at in used]
        if row[0].startswith(":"):
            section = " ".join(filter(None, row))[1:].strip(" ,;")
        elif len(used) == 4 and all(cells) and (header or sum(map(bool, row)) == 4):
            section = section if section_at is None else row[section_at]
            questions.sections.setdefault(section, []).append((cells[0], cells[1], cells[2], cells[3]))
        elif len(used) == 3 and all(cells) and _NUMBER.fullmatch(cells[2]):
            questions.pairs.append((cells[0], cells[1], float(cells[2].replace(",", "."))))
        elif any(cells):
            shape = "four words" if len(used) == 4 else "two words and a number"
            raise BadInput(f"{name}, {place}: {' '.join(row).strip()[:60]!r} is not {shape}, as the other lines are.")
    return questions


def _numbers_rows(cells: Sequence[str]) -> bool:
    return any(all(cell == str(number) for number, cell in enumerate(cells, first)) for first in (0, 1))


def _choose_columns(
    name: str, columns: dict[int, tuple[str, ...]], names: list[str], has_header: bool
) -> tuple[list[int], int | None]:
    """The places of two words and their rating, or of an analogy's four words. And that of any column of sections."""
    numbers = [at for at, cells in columns.items() if _holds_numbers(cells)]
    named = [at for at in numbers if _RATING.fullmatch(fold(names[at]))]
    section_at = next((at for at in columns if _SECTION.fullmatch(fold(names[at]))), None)
    others = [at for at in columns if at not in named[:1] and at != section_at]
    are_ids = len(numbers) >= 4 and all(cell.isdigit() for at in numbers for cell in columns[at] if cell)
    if len(others) == 4 and not named and (are_ids or not numbers):
        return others, section_at
    words = [at for at in others if at not in numbers]
    words = (words or others)[:2]  # ids are numbers
    ratings = named[:1] or [at for at in numbers if at not in words]
    if len(words) == 2 and (len(ratings) == 1 or (ratings and not has_header)):
        return [*words, ratings[0]], None
    fault = f"{name} holds neither analogies (four words a line) nor rated pairs (two words and a number)."
    if not has_header:
        raise BadInput(fault)
    raise unknown_columns(fault, names, "Call the rating's column `score`, or pick the columns with `sql`.")
