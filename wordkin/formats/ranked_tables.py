"""Ranked lists as a table, such as every word's nearest neighbours, for a database or a spreadsheet."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordkin.arrays import Ints
from wordkin.catalogue.kinds import ELEMENTS, TEXT, as_column
from wordkin.queries.filters import FLOAT32_DIGITS, Search
from wordkin.queries.recommend import ranked
from wordkin.search.ranking import Ranked
from wordkin.search.sessions import Sessions

_ROWS = 1 << 17  # of the table in a batch


class RankedTable:
    """Its columns are `owner`, whose list it is, rank, `item` and score. Each of the item's fields is a further one."""

    def __init__(self, search: Search, *, owner: str, item: str, for_spreadsheets: bool) -> None:
        self._search, self._for_spreadsheets, view = search, for_spreadsheets, search.view
        own = {owner: pa.string(), "rank": pa.int32(), item: pa.string(), "score": pa.float32()}
        words = [*view.version.vocabulary.all, *(view.lexicon.new_items.keys if view.lexicon.new_items else ())]
        self._keys = pa.array(words)
        self._fields: dict[str, pa.Array] = {}
        if search.field_names and view.catalogue:
            items, headings = search.fields(words), list(search.field_names)
            if for_spreadsheets:
                headings = _inert(pa.array(headings, pa.string())).to_pylist()
            for name, heading in zip(search.field_names, headings, strict=True):
                column = as_column([fields[name] for fields in items], kind := view.catalogue.catalogue.kinds[name])
                if for_spreadsheets and kind in ELEMENTS:
                    column = pc.binary_join(column.cast(pa.list_(pa.string())), "|")
                # A heading that is taken gets a prefix, until it is no other field's either.
                while heading in own or heading in self._fields or (heading != name and heading in search.field_names):
                    heading = f"{item}_{heading}"
                self._fields[heading] = _inert(column) if for_spreadsheets else column
        self._shown_keys = _inert(self._keys) if for_spreadsheets else self._keys
        self.schema = pa.schema(own | {name: column.type for name, column in self._fields.items()})

    def batch(self, owners: pa.Array, lists: Sequence[Ranked]) -> pa.RecordBatch:
        rows, scores = (np.concatenate(side) for side in zip(*lists, strict=True))
        lengths = np.array([len(found) for found, _ in lists])
        ranks = np.arange(1, len(rows) + 1) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        owners = _inert(owners) if self._for_spreadsheets else owners
        columns = [owners.take(np.repeat(np.arange(len(lists)), lengths)), ranks, self._shown_keys.take(rows)]
        columns += [scores.round(FLOAT32_DIGITS), *(column.take(rows) for column in self._fields.values())]
        return pa.record_batch(columns, names=self.schema.names).cast(self.schema)

    def of_every_word(self, lists: Callable[[Search, Ints], list[Ranked]]) -> Iterator[pa.RecordBatch]:
        """`lists` gives those of some rows."""
        step = max(1, _ROWS // self._search.k)
        for start in range(0, len(self._keys), step):
            rows = np.arange(start, min(start + step, len(self._keys)))
            yield self.batch(self._keys.take(rows), lists(self._search, rows))


def nearest(search: Search, rows: Ints) -> list[Ranked]:
    index = search.view.index
    found = search.above_floors(
        [count or None for count in search.view.counts_at(rows.tolist())],
        lambda some, passing: index.nearest(index.unit_vectors(rows[some]), search.k, rows[some, None], passing),
    )
    return [one for one, _ in found]


def shown_beside(search: Search, rows: Ints) -> list[Ranked]:
    """What is recommended after each item alone."""
    return ranked(search, Sessions(np.arange(len(rows) + 1), rows), repeats=False)


def _inert(column: pa.Array) -> pa.Array:
    """With an apostrophe before any text that a spreadsheet would run. A negative id is only a number."""
    if column.type not in (pa.string(), TEXT):
        return column
    is_number = pc.match_substring_regex(column, r"^\s*-\d+$")
    return pc.if_else(is_number, column, pc.replace_substring_regex(column, r"^(\s*[=+@-]|[\t\r])", r"'\1"))
