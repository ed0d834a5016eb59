"""CSV and its relatives, parsed by Arrow in blocks of whole rows."""

import csv as python_csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from wordkin.errors import BadInput
from wordkin.options import DEFAULT_NULLS
from wordkin.system.cores import ordered_map
from wordkin.system.limits import MAX_ROW
from wordkin.tables.layout import ONE_COLUMN, SPACES, Layout
from wordkin.tables.lists import are_lists, as_lists
from wordkin.tables.table import Column, Table

_FIX = "Put quotation marks around cells that hold the separator, and double those inside a cell."
_BASKETS = 1 << 14  # in a batch

Quoting = Literal["doubled", "backslash", "none"]  # how a quoted cell holds a quotation mark, if cells are quoted


class _Block(NamedTuple):
    """Whole rows."""

    first_line: int
    text: str
    has_quotes: bool


class DelimitedTable(Table):
    def __init__(self, name: str, text: Iterable[str], layout: Layout, null_values: Sequence[str]) -> None:
        """`text` is the whole file, with its titles and its header."""
        super().__init__(name, layout.columns)
        self._text, self.layout, self.hint = text, layout, layout.hint
        nulls = ["", *(value for value in null_values if value in DEFAULT_NULLS)]
        self._nulls = nulls + [f" {value}" for value in nulls] * layout.pads_delimiter
        is_single = len(layout.delimiter) == 1 and layout.delimiter != SPACES
        self._delimiter = layout.delimiter if is_single and layout.delimiter.isascii() else ONE_COLUMN
        self._quotings: list[Quoting] = ["none"] if layout.delimiter == SPACES else ["doubled", "backslash"]
        if layout.delimiter in ("\t", "::", ONE_COLUMN):  # these are often written with no thought of quoting
            self._quotings.append("none")

    def without_header(self) -> "DelimitedTable":
        """For a reader that can tell from `columns` that the first row is data."""
        return DelimitedTable(self.name, self._text, self.layout.without_header(), self._nulls)

    def holds_lists(self, place: int) -> bool:
        rows = self.layout.first_rows[self.layout.titles + (self.layout.header is not None) :]
        cells = [row[place] for row in rows[:-1] or rows if row[place : place + 1] > [""]]  # the last may be cut short
        return self._is_spaced(place) or are_lists(pa.array([c for c in cells if c not in self._nulls], pa.string()))

    def _is_spaced(self, place: int) -> bool:
        """RecBole's header says so."""
        return self.columns[place].endswith((":token_seq", ":float_seq"))

    def read(self, places: Sequence[int]) -> Iterator[list[Column]]:
        splitters = {
            place: pc.ascii_split_whitespace if self._is_spaced(place) else as_lists
            for place in filter(self.holds_lists, places)
        }
        for batch in self.read_typed(places):
            yield [splitters[at](cells) if at in splitters else cells for at, cells in zip(places, batch, strict=True)]

    def read_typed(self, places: Sequence[int]) -> Iterator[list[Column]]:
        header = self.layout.header
        self.left_out["lie above the header"] += self.layout.titles

        def parse(block: _Block) -> tuple[pa.Table, bool]:
            # Files that were joined repeat their header. Only a block that may have one is parsed in every column.
            may_repeat = (
                header is not None and len(header) > 1 and max(header, key=len).replace('"', '""') in block.text
            )
            return self._parse(block, range(len(self.columns)) if may_repeat else set(places)), may_repeat

        for table, may_repeat in ordered_map(parse, self._blocks(), threads=1):
            if header and may_repeat:
                table = self._without_rows(table, header)
            yield [table[str(place)].combine_chunks() for place in places]

    def _without_rows(self, table: pa.Table, header: list[str]) -> pa.Table:
        is_header = np.ones(len(table), bool)
        for column, name in zip(table.columns, header, strict=True):
            is_header &= pc.equal(pc.utf8_trim(column.fill_null(""), " \ufeff"), name).to_numpy()
        self.left_out["repeat the header"] += int(is_header.sum())
        return table.filter(~is_header)

    def _blocks(self) -> Iterator[_Block]:
        line, to_skip, rest = 1, self.layout.first_line, ""
        for block in chain(self._text, [None]):
            lines, newline, unfinished = (rest + ("\n" if block is None else block)).rpartition("\n")
            text = lines + newline
            if to_skip:
                *skipped, text = text.split("\n", to_skip)
                line, to_skip = line + len(skipped), to_skip - len(skipped)
            text = self._with_plain_delimiter(text)
            end = self._end_of_rows(text, line, is_last=block is None)
            if (rows := text[:end]).strip():
                if self._quotings[0] == "backslash":
                    rows = re.sub(r'\\(["\\])', lambda escape: '""' if escape[1] == '"' else "\\", rows)
                yield _Block(line, rows, has_quotes=self._quotings[0] != "none")
            line, rest = line + text.count("\n", 0, end), text[end:] + unfinished
            if len(rest) > MAX_ROW:
                raise BadInput(f"{self.name}, line {line}: over {MAX_ROW:,} characters, the limit. {_FIX}")

    def _end_of_rows(self, text: str, line: int, is_last: bool) -> int:
        """Under the first way of quoting that fits the text. Those that don't fit are ruled out for the rest of the file."""
        if '"' not in text or (self._quotings[0] == "doubled" and self._has_plain_quotes(text)):
            return len(text)
        farthest = 0
        for at, quoting in enumerate(self._quotings):
            match = _rows_pattern(self._delimiter, quoting).match(text)
            assert match
            if match.end("rows") == len(text) or (match["open_row"] and not is_last):
                del self._quotings[:at]
                return match.end("rows")
            farthest = max(farthest, match.end("rows"))
        line += text.count("\n", 0, farthest)
        raise BadInput(f"{self.name}, line {line}: a quotation mark that is not closed. {_FIX}")

    def _has_plain_quotes(self, text: str) -> bool:
        """Whether each mark opens a cell, closes one or is doubled, and no cell has a line end. It is quick to tell."""
        cell = rf'("([^"\n]|"")*"|[^"\n\x{ord(self._delimiter):02x}]*)'
        pattern = rf"^({cell}[\n\x{ord(self._delimiter):02x}])*$"
        return pc.match_substring_regex(pa.scalar(text.encode()), pattern).as_py()

    def _with_plain_delimiter(self, text: str) -> str:
        """Arrow takes one ASCII character, and sees no quotation mark after a space."""
        if (delimiter := self.layout.delimiter) == SPACES:
            return "\n".join([ONE_COLUMN.join(line.split()) for line in text.split("\n")])
        if self.layout.pads_delimiter:
            text = re.sub(f'{re.escape(delimiter)} +"(?!")', lambda _: f'{delimiter}"', text)
        return text if delimiter == self._delimiter else text.replace(delimiter, self._delimiter)

    def _parse(self, block: _Block, places: Iterable[int]) -> pa.Table:
        """A row that stops short has nulls in its last columns. One with further cells that aren't blank is an error."""
        misfits: list[csv.InvalidRow] = []
        line, text, has_quotes = block
        width, delimiter, data = len(self.columns), self._delimiter, text.encode()
        kept = list(map(str, places))
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if has_quotes else False,
                newlines_in_values=True,
                invalid_row_handler=lambda row: misfits.append(row) or "skip",  # type: ignore[func-returns-value]
            ),
            csv.ConvertOptions(
                include_columns=kept,
                column_types=dict.fromkeys(kept, pa.string()),
                null_values=self._nulls,
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
        if not misfits:
            return table
        mended = []
        for row in misfits:
            surplus = row.actual_columns - width
            head, *extra = row.text.rsplit(delimiter, max(surplus, 0))
            if any(cell.strip(' "') for cell in extra):
                line += ("\n" + text).count("\n", 0, ("\n" + text).index(f"\n{row.text}\n"))
                raise BadInput(
                    f"{self.name}, line {line}: {row.actual_columns} cells, and the header has {width}. {_FIX}"
                )
            mended.append((head + delimiter * -surplus or " ") + "\n")
        is_mended = np.zeros(len(table) + len(misfits), bool)
        is_mended[[row.number - 1 for row in misfits]] = True
        both = pa.concat_tables([table, self._parse(block._replace(text="".join(mended)), places)])
        return both.take(np.argsort(np.argsort(is_mended, kind="stable")))


@cache
def _rows_pattern(delimiter: str, quoting: Quoting) -> re.Pattern[str]:
    """Matches `rows` for as long as their quoted cells are closed, and then any `open_row` that the next block may close.

    Arrow would take the rows after a cell that isn't closed for its text.
    """
    if quoting == "none":
        return re.compile(r"(?s)(?P<rows>.*)(?P<open_row>)")
    separator = re.escape(delimiter)
    escape, special = ('""', '"') if quoting == "doubled" else (r"\\.", r'"\\')
    inside = rf"(?:[^{special}]++|{escape})*+"
    bare, quoted = rf'(?!")[^{separator}\n]*+', rf'"{inside}" *+'
    if delimiter in ("\t", ONE_COLUMN):  # a mark that encloses no whole cell, or encloses rows, is no quoting
        one_line, inside = (rf"(?:[^{special}{edge}]++|{escape})*+" for edge in (r"\n", separator))
        bare, quoted = rf'[^"{separator}\n]*+', rf'"{one_line}" *+|"{inside}" *+'
    cell = rf"(?>(?:{quoted}|{bare})(?=[{separator}\n]))"
    cells = rf"(?:{cell}{separator})*+"
    return re.compile(rf'(?s)(?P<rows>(?:{cells}{cell}\n)*+)(?P<open_row>{cells}"{inside}\Z)?')


class BasketTable(Table):
    """Rows of any length, as one column of lists."""

    def __init__(self, name: str, text: Iterable[str], delimiter: str) -> None:
        super().__init__(name, ["text"])
        self._rows = python_csv.reader(_lines(text), delimiter=delimiter, strict=True)

    def holds_lists(self, place: int) -> bool:
        return True

    def read(self, places: Sequence[int]) -> Iterator[list[Column]]:
        baskets = filter(any, self._rows)
        try:
            while batch := list(islice(baskets, _BASKETS)):
                yield [pa.array(batch, pa.list_(pa.string()))] * len(places)
        except python_csv.Error as error:
            raise BadInput(f"{self.name}, line {self._rows.line_num}: {error}. {_FIX}") from None


def _lines(blocks: Iterable[str]) -> Iterator[str]:
    rest = ""
    for block in blocks:
        *lines, rest = (rest + block).split("\n")
        yield from lines
    yield rest
