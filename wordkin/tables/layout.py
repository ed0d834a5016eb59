"""Works out from a file's first lines whether it is a delimited table, and where its header and its rows are.

Arrow's reader has no sniffer, and DuckDB's takes a title for a header and prose for a table.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from wordkin.errors import BadInput
from wordkin.options import TableOptions
from wordkin.tables.table import fold

SPACES = " "  # any run of spaces and tabs
ONE_COLUMN = "\x1f"  # a delimiter that text doesn't hold
_DELIMITERS = ("\t", ";", "|", "::", ",")  # of two that fit alike, the first wins: the rest occur inside cells
_LINES = 200  # that are looked at
_TITLES = 50  # rows that may lie above the header
_REGULAR = 0.9  # of a table's rows have its width
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_TIME = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[/.-]\d\d?[/.-]\d{2,4}\b.*|[12]\d{9}|1\d{12}|9\d{8}")
_LABEL = re.compile(r"(session|user|customer|visitor|item|product|sku|movie|time|timestamp|date)(_?id)?", re.I)


class _Row(NamedTuple):
    first_line: int
    next_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """Its width without the empty cells at its end, which a spreadsheet adds to a title."""
        return max(place + 1 for place, cell in enumerate(self.cells) if cell)

    def has(self, names: set[str]) -> bool:
        return names <= set(map(fold, self.cells))


class Layout(NamedTuple):
    delimiter: str
    columns: list[str]
    first_line: int  # of the rows, counted from 0
    header: list[str] | None  # as the file has it
    pads_delimiter: bool  # as in `a, "b"`
    first_rows: list[list[str]]  # of the file, with its titles and its header
    titles: int = 0  # rows above the header
    hint: str = ""

    def without_header(self) -> "Layout":
        """Every row is then data, so none can be taken for a title and lost."""
        numbers = [str(place + 1) for place in range(max(map(len, self.first_rows)))]
        return self._replace(columns=numbers, first_line=0, header=None, titles=0, hint="")


class _Reading(NamedTuple):
    """The first lines, cut at one delimiter."""

    delimiter: str
    lines: list[str]
    rows: list[_Row]  # that are not blank
    width: int  # the commonest
    start: int  # the first row that is no title

    @property
    def body(self) -> list[_Row]:
        return self.rows[self.start :]

    @property
    def regularity(self) -> float:
        return sum(len(row.cells) == self.width for row in self.body) / len(self.body)

    @property
    def is_punctuation(self) -> bool:
        """Whether its delimiter is used as a sentence uses it: with a space after it, and outside quotation marks."""
        text = re.sub(r'"[^"]*"', "", "".join(self.lines))
        return self.delimiter in ",;" and 2 * text.count(self.delimiter + " ") > text.count(self.delimiter)

    def columns_matching(self, pattern: re.Pattern[str]) -> int:
        rows = [row.cells for row in self.body[1:] if len(row.cells) == self.width]
        return sum(all(map(pattern.fullmatch, column)) for column in zip(*rows, strict=True))


def first_lines(head: str) -> list[str]:
    return [line + "\n" for line in head.split("\n", _LINES)[:_LINES]]


def _read(lines: list[str], delimiter: str) -> _Reading:
    if delimiter == SPACES:
        marked = [ONE_COLUMN.join(line.split()) for line in lines]
    else:
        marked = [line.replace(delimiter, ONE_COLUMN) for line in lines] if len(delimiter) > 1 else lines
    single = delimiter if len(delimiter) == 1 and delimiter != SPACES else ONE_COLUMN
    quoting: Any = csv.QUOTE_NONE if delimiter == SPACES else csv.QUOTE_MINIMAL
    reader, rows, line = csv.reader(marked, delimiter=single, skipinitialspace=True, quoting=quoting), [], 0
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append(_Row(line, reader.line_num, stripped))
        line = reader.line_num
    if not rows:
        return _Reading(delimiter, lines, [_Row(0, 0, [" "])], width=1, start=0)
    later = rows[len(rows) // 2 :]  # which are no titles
    width, filled = (_commonest(sizes) for sizes in ([len(row.cells) for row in later], [row.filled for row in later]))
    start = next(at for at, row in enumerate(rows) if row.filled >= filled)
    return _Reading(delimiter, lines, rows, width, start)


def _commonest(sizes: list[int]) -> int:
    counts = Counter(sizes)
    return max(counts, key=lambda size: (counts[size], size))


def _readings(lines: list[str]) -> list[_Reading]:
    """Those that give two columns or more, the most regular first."""
    text = "".join(lines)
    found = [_read(lines, delimiter) for delimiter in _DELIMITERS if delimiter in text]
    found = [reading for reading in found if reading.rows[reading.start].filled > 1]
    return sorted(found, key=lambda reading: -reading.regularity * len(reading.body) / len(reading.rows))


def basket_delimiter(lines: list[str], options: TableOptions) -> str | None:
    """Where each row is a basket: rows differ in length and have no gaps, and the first is no header, as its cells recur."""
    for reading in [_read(lines, options.delimiter)] if options.delimiter else _readings(lines)[:1]:
        rows = [row.cells[: row.filled] for row in reading.rows]
        is_ragged = Counter(map(len, rows)).most_common(1)[0][1] < _REGULAR * len(rows) and all(map(all, rows))
        recurring = set(rows[0]) & set(chain.from_iterable(row for row in rows if row != rows[0]))
        is_data = options.header is False or (options.header is None and recurring)
        if is_ragged and is_data and not reading.is_punctuation and not reading.rows[0].has({"text"}):
            return reading.delimiter if len(reading.delimiter) == 1 else None
    return None


def looks_like_table(lines: list[str]) -> bool:
    """For a file whose name doesn't say. Prose has commas too, but not the same number on every line."""
    return any(map(_is_table, _readings(lines))) or _is_spaced_log(_read(lines, SPACES))


def _is_table(reading: _Reading) -> bool:
    body = reading.body
    if len(body) < 2 or reading.start > min(_TITLES, len(body)) or reading.regularity < _REGULAR:
        return False
    if 2 * sum(sum(map(bool, row.cells)) > 1 for row in body) <= len(body):  # as when paragraphs are indented by a tab
        return False
    if not reading.is_punctuation:
        return True
    is_terse = all(" " not in cell for row in body for cell in row.cells) and _is_labelled(reading)
    return len(body) > 2 and (is_terse or reading.columns_matching(_NUMBER) + reading.columns_matching(_TIME) > 0)


def _is_labelled(reading: _Reading) -> bool:
    return sum(bool(_LABEL.fullmatch(cell)) for cell in reading.body[0].cells) >= 2


def _is_spaced_log(reading: _Reading) -> bool:
    """Sessions of one length, written one to a line, are as regular as a table. Only times or a header tell."""
    if len(reading.body) < 3 or not 2 <= reading.width <= 8 or reading.regularity < 1:
        return False
    return 0 < reading.columns_matching(_TIME) < reading.width or _is_labelled(reading)


def find_layout(name: str, lines: list[str], options: TableOptions, wanted: Sequence[str], least_width: int) -> Layout:
    """`wanted` are the columns that the caller will ask for. With none, that is `text` or the only one."""
    names = set(map(fold, wanted or ["text"]))
    least_width = max(least_width, len(names))
    reading = _read(lines, options.delimiter) if options.delimiter else _choose(lines, names, options, least_width)
    if reading.delimiter == ONE_COLUMN or reading.width == reading.rows[reading.start].filled == 1:
        reading = reading._replace(start=0)
    header = reading.rows[reading.start] if options.header is False else _header(reading, names)
    layout = Layout(
        delimiter=reading.delimiter,
        columns=header.cells,
        first_line=header.next_line,
        header=header.cells,
        pads_delimiter=reading.delimiter + " " in lines[header.first_line],
        first_rows=[row.cells for row in reading.rows],
        titles=reading.rows.index(header),
    )
    is_sentence = len(header.cells) == 1 and not wanted and len(header.cells[0].split()) > 2 and not header.has(names)
    if options.header is False or (options.header is None and is_sentence):
        return layout.without_header()
    is_data = any(_NUMBER.fullmatch(cell) or _TIME.fullmatch(cell) for cell in header.cells)
    hint = "If its first row is data, set `header: false`, and name the columns 1, 2 and so on."
    if options.header is None and is_data and header.has(names) and any(map(str.isdigit, names)):
        raise BadInput(
            f"{name} has numbers in its first row. If those are its columns' names, set `header: true`. {hint}"
        )
    return layout._replace(hint=hint if is_data or any(map(str.isdigit, names)) else "")


def _choose(lines: list[str], names: set[str], options: TableOptions, least_width: int) -> _Reading:
    header, spaced, single = options.header, _read(lines, SPACES), _read(lines, ONE_COLUMN)
    candidates = [reading for reading in _readings(lines) if least_width > 1 or _is_plausible(reading, names, header)]
    if spaced.width > 1 and (least_width > 1 or _is_spaced_log(spaced)):
        candidates.append(spaced)
    candidates.sort(key=lambda reading: reading.width < least_width)
    if header is False:
        return candidates[0] if candidates else single
    named = (reading for reading in [*candidates, single] if _header(reading, names).has(names))
    return next(named, candidates[0] if candidates else single)


def _is_plausible(reading: _Reading, names: set[str], header: bool | None) -> bool:
    """A first row with no delimiter is a title, or else the heading of one column whose rows may hold commas."""
    if reading.rows[0].filled > 1:
        return _is_table(reading) or (
            header is not False and (reading.rows[0].has(names) or not reading.is_punctuation)
        )
    is_heading = reading.rows[0].has(names) and len(reading.rows[0].cells) == 1
    return _is_table(reading) or (not is_heading and _header(reading, names).has(names) and not reading.is_punctuation)


def _header(reading: _Reading, names: set[str]) -> _Row:
    """The first row of the table's width. Another row must have the names, and be clearly no row of data."""
    rows, usual = reading.rows, reading.rows[reading.start]
    if usual.has(names):
        return usual
    for at, row in enumerate(rows[:_TITLES]):
        if at < reading.start:
            is_header = row.filled > 1  # it has too few cells, which the reader will report
        else:
            is_header = len(names) > 1 or (at > 0 and row.first_line > rows[at - 1].next_line) or reading.width == 1
        if is_header and row.has(names) and (reading.width > 1 or at < 4):
            return row
    return usual
