"""CSV and its relatives, parsed by Arrow in blocks of whole rows."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from wordkin.errors import BadInput
from wordkin.options import DEFAULT_NULLS
from wordkin.system.cores import ordered_map
from wordkin.system.limits import MAX_ROW
from wordkin.tables.layout import ONE_COLUMN, SPACES, Layout
from wordkin.tables.table import Column, Table

_FIX = "Put quotation marks around cells that hold the separator, and double those inside a cell."


class DelimitedTable(Table):
    def __init__(self, name: str, text: Iterable[str], layout: Layout, null_values: Sequence[str]) -> None:
        """`text` is the whole file, with its titles and its header."""
        super().__init__(name, layout.columns)
        self._text, self._layout, self.hint = text, layout, layout.hint
        nulls = ["", *(value for value in null_values if value in DEFAULT_NULLS)]
        self._nulls = nulls + [f" {value}" for value in nulls] * layout.pads_delimiter
        is_single = len(layout.delimiter) == 1 and layout.delimiter != SPACES
        self._delimiter = layout.delimiter if is_single and layout.delimiter.isascii() else ONE_COLUMN
        self._has_quotes = layout.delimiter != SPACES
        self._whole_rows = _rows_pattern(self._delimiter)

    def read(self, places: Sequence[int]) -> Iterator[list[Column]]:
        header = self._layout.header

        def parse(block: tuple[int, str]) -> tuple[pa.Table, bool]:
            # Files that were joined repeat their header. Only a block that may have one is parsed in every column.
            may_repeat = header is not None and len(header) > 1 and max(header, key=len).replace('"', '""') in block[1]
            return self._parse(*block, range(len(self.columns)) if may_repeat else set(places)), may_repeat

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

    def _blocks(self) -> Iterator[tuple[int, str]]:
        """Whole rows, with the number of their first line."""
        line, to_skip, rest = 1, self._layout.first_line, ""
        for block in _ending_with_newline(self._text):
            lines, newline, unfinished = (rest + block).rpartition("\n")
            text = lines + newline
            if to_skip:
                *skipped, text = text.split("\n", to_skip)
                line, to_skip = line + len(skipped), to_skip - len(skipped)
            text = self._with_plain_delimiter(text)
            has_quotes = self._has_quotes and '"' in text
            is_whole = not has_quotes or self._has_plain_quotes(text)
            end = match.end() if not is_whole and (match := self._whole_rows.match(text)) else len(text)
            if text[:end].strip():
                yield line, text[:end]
            line, rest = line + text.count("\n", 0, end), text[end:] + unfinished
            if len(rest) > MAX_ROW:
                break
        if rest:
            fault = "a quotation mark that is not closed" if '"' in rest else f"over {MAX_ROW:,} characters, the limit"
            raise BadInput(f"{self.name}, line {line}: {fault}. {_FIX}")

    def _has_plain_quotes(self, text: str) -> bool:
        """Whether each mark opens a cell, closes one or is doubled, and no cell has a line end. It is quick to tell."""
        cell = rf'("([^"\n]|"")*"|[^"\n\x{ord(self._delimiter):02x}]*)'
        pattern = rf"^({cell}[\n\x{ord(self._delimiter):02x}])*$"
        return pc.match_substring_regex(pa.scalar(text.encode()), pattern).as_py()

    def _with_plain_delimiter(self, text: str) -> str:
        """Arrow takes one ASCII character, and sees no quotation mark after a space."""
        if (delimiter := self._layout.delimiter) == SPACES:
            return "\n".join([ONE_COLUMN.join(line.split()) for line in text.split("\n")])
        if self._layout.pads_delimiter:
            text = re.sub(f'{re.escape(delimiter)} +"(?!")', lambda _: f'{delimiter}"', text)
        return text if delimiter == self._delimiter else text.replace(delimiter, self._delimiter)

    def _parse(self, line: int, text: str, places: Iterable[int]) -> pa.Table:
        """A row that stops short has nulls in its last columns. One with further cells that aren't blank is an error."""
        misfits: list[csv.InvalidRow] = []
        width, delimiter, data = len(self.columns), self._delimiter, text.encode()
        kept = list(map(str, places))
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if self._has_quotes else False,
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
        both = pa.concat_tables([table, self._parse(line, "".join(mended), places)])
        return both.take(np.argsort(np.argsort(is_mended, kind="stable")))


def _ending_with_newline(blocks: Iterable[str]) -> Iterator[str]:
    yield from blocks
    yield "\n"


def _rows_pattern(delimiter: str) -> re.Pattern[str]:
    """Matches rows for as long as their quoted cells are closed. Arrow would take the rows after one that isn't for its text."""
    edge = f"[{re.escape(delimiter)}\\n]"
    inside_a_cell = rf'(?<!{edge})(?<!\A)"'
    quoted = rf'"(?:[^"]++|"")*+"(?= *{edge})'
    if delimiter in ("\t", ONE_COLUMN):  # these often leave quotation marks bare, as in `"Good" cheap`
        not_a_row = f'[^"{re.escape(delimiter)}]'
        quoted = rf'"(?:[^"\n]++|"")*+"|"(?:{not_a_row}++|"")*+"(?= *{edge})'
    return re.compile(rf'(?:(?:[^"\n]++|{inside_a_cell}|{quoted})*+\n)*+')
