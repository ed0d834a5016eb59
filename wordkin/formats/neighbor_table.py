"""The table of every word's nearest neighbours, for a database or a spreadsheet."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordkin.arrays import Ints
from wordkin.catalogue.kinds import ELEMENTS, TEXT, as_column
from wordkin.queries.filters import FLOAT32_DIGITS, Search
from wordkin.search.ranking import Ranked

_COLUMNS = {"word": pa.string(), "rank": pa.int32(), "neighbor": pa.string(), "score": pa.float32()}
_ROWS = 1 << 17  # of the table in a batch


class NeighborTable:
    """Each of the neighbour's fields is a further column."""

    def __init__(self, search: Search, *, for_spreadsheets: bool) -> None:
        self._search, view = search, search.view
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
                while (
                    heading in _COLUMNS
                    or heading in self._fields
                    or (heading != name and heading in search.field_names)
                ):
                    heading = f"neighbor_{heading}"
                self._fields[heading] = _inert(column) if for_spreadsheets else column
        if for_spreadsheets:
            self._keys = _inert(self._keys)
        self.schema = pa.schema(_COLUMNS | {name: column.type for name, column in self._fields.items()})

    def batches(self) -> Iterator[pa.RecordBatch]:
        step = max(1, _ROWS // self._search.k)
        for start in range(0, len(self._keys), step):
            rows = np.arange(start, min(start + step, len(self._keys)))
            found = self._nearest(rows)
            neighbors, scores = (np.concatenate(side) for side in zip(*found, strict=True))
            lengths = np.array([len(near) for near, _ in found])
            ranks = np.arange(1, len(neighbors) + 1) - np.repeat(np.cumsum(lengths) - lengths, lengths)
            columns = [self._keys.take(np.repeat(rows, lengths)), ranks, self._keys.take(neighbors)]
            columns += [scores.round(FLOAT32_DIGITS), *(column.take(neighbors) for column in self._fields.values())]
            yield pa.record_batch(columns, names=self.schema.names).cast(self.schema)

    def _nearest(self, rows: Ints) -> list[Ranked]:
        search, index = self._search, self._search.view.index
        found = search.above_floors(
            [count or None for count in search.view.counts_at(rows.tolist())],
            lambda some, passing: index.nearest(index.unit_vectors(rows[some]), search.k, rows[some, None], passing),
        )
        return [ranked for ranked, _ in found]


def _inert(column: pa.Array) -> pa.Array:
    """With an apostrophe before any text that a spreadsheet would run. A negative id is only a number."""
    if column.type not in (pa.string(), TEXT):
        return column
    is_number = pc.match_substring_regex(column, r"^\s*-\d+$")
    return pc.if_else(is_number, column, pc.replace_substring_regex(column, r"^(\s*[=+@-]|[\t\r])", r"'\1"))
