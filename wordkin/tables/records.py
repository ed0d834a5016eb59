"""JSON objects as rows: one on each line, or an array of them.

Python's parser reads them, because Arrow's and DuckDB's would turn the id 1.50 into 1.5.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from wordkin.errors import BadInput
from wordkin.system.limits import MAX_ROW
from wordkin.tables.table import USE_SQL, Column, Table

_SAMPLE = 1000  # rows, whose fields are the table's columns
_BATCH = 1 << 14  # rows
_BETWEEN = re.compile(r"[\s,\[\]]*")


class Number(str):
    """A number as it was typed, since it may be an id."""


_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=lambda _: None, strict=False)


class JsonTable(Table):
    def __init__(self, name: str, text: Iterable[str]) -> None:
        records = _records(name, text)
        self._sample = list(islice(records, _SAMPLE))
        self._records = chain(self._sample, records)
        super().__init__(name, list(dict.fromkeys(key for _, record in self._sample for key in record)))

    def holds_lists(self, place: int) -> bool:
        cells = (record.get(self.columns[place]) for _, record in self._sample)
        return isinstance(next((cell for cell in cells if cell is not None), None), list)

    def whole(self) -> list[dict[str, Any]]:
        """With their values as they were parsed."""
        return [record for _, record in self._records]

    def read(self, places: Sequence[int]) -> Iterator[list[Column]]:
        kinds = [(self.columns[place], self.holds_lists(place)) for place in places]
        while batch := list(islice(self._records, _BATCH)):
            try:
                yield [self._column(batch, key, as_lists) for key, as_lists in kinds]
            except UnicodeEncodeError:
                raise BadInput(f"{self.name} holds half of a surrogate pair, which is not valid text.") from None

    def _column(self, batch: list[tuple[int, dict[str, Any]]], key: str, as_lists: bool) -> Column:
        """The first value decides whether a column holds text or lists. A stray one of the other kind is converted."""
        cells = [record.get(key) for _, record in batch]
        for at, cell in enumerate(cells):
            if isinstance(cell, list) and all(isinstance(token, str | None) for token in cell):
                cells[at] = cell if as_lists else " ".join(filter(None, cell))
            elif not isinstance(cell, str | None):
                raise BadInput(f"{self.name}, line {batch[at][0]}: {key!r} holds neither text nor a number. {USE_SQL}")
            elif as_lists and cell is not None:
                cells[at] = [cell]
        return pa.array(cells, pa.list_(pa.string()) if as_lists else pa.string())


def _records(name: str, blocks: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object, with the number of its first line."""
    text, line, depth = "", 1, 0
    for block in chain(blocks, [None]):
        text, at = text + (block or ""), 0
        while gap := _BETWEEN.match(text, at):
            at, between = gap.end(), gap[0]
            line, depth = line + between.count("\n"), depth + between.count("[") - between.count("]")
            if at == len(text):
                break
            try:
                record, end = _DECODER.raw_decode(text, at)
            except (ValueError, RecursionError):
                if text[at] == "{" and block is not None and len(text) - at < MAX_ROW:
                    break  # the next block may finish it
                record = None
            if not isinstance(record, dict):
                raise BadInput(f'{name}, line {line}: not a whole JSON object. Each row is one, as {{"text": "a b"}}.')
            yield line, record
            line, at = line + text.count("\n", at, end), end
        text = text[at:]
    if depth:
        raise BadInput(f"{name} is cut short: its JSON array is not closed.")
