"""The table of every word's nearest neighbours, for a database or a spreadsheet."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordkin.catalogue.kinds import ELEMENTS, TEXT, as_column
from wordkin.catalogue.live import Search
from wordkin.queries.filters import to_rows
from wordkin.version import FLOAT32_DIGITS

_COLUMNS = {"word": pa.string(), "rank": pa.int32(), "neighbor": pa.string(), "score": pa.float32()}
_ROWS = 1 << 17  # of the table in a batch


class NeighborTable:
    """Each of the neighbour's fields is a further column."""

    def __init__(self, search: Search, k: int, *, for_spreadsheets: bool) -> None:
        self._search, self._k = search, k
        lexicon = search.version.lexicon
        words = [*lexicon.keys.all, *lexicon.new_keys]
        self._keys, self._fields = pa.array(words), {}
        if search.names and search.view:
            items = search.fields(words)
            for name in search.names:
                column = as_column([fields[name] for fields in items], kind := search.view.catalogue.kinds[name])
                if for_spreadsheets and kind in ELEMENTS:
                    column = pc.binary_join(column.cast(pa.list_(pa.string())), "|")
                self._fields[f"neighbor_{name}" if name in _COLUMNS else name] = column
        if for_spreadsheets:
            self._keys = _inert(self._keys)
            names = _inert(pa.array(self._fields, pa.string())).to_pylist()
            self._fields = dict(zip(names, map(_inert, self._fields.values()), strict=True))
        self.schema = pa.schema(_COLUMNS | {name: column.type for name, column in self._fields.items()})

    def batches(self) -> Iterator[pa.RecordBatch]:
        index, row_filter = self._search.version.index, to_rows(self._search.version, self._search.filters)
        step = max(1, _ROWS // self._k)
        for start in range(0, index.size, step):
            rows = np.arange(start, min(start + step, index.size))
            found = index.nearest(index.unit_vectors(rows), self._k, rows[:, None], row_filter)
            neighbors, scores = (np.concatenate(side) for side in zip(*found, strict=True))
            lengths = np.array([len(near) for near, _ in found])
            ranks = np.arange(1, len(neighbors) + 1) - np.repeat(np.cumsum(lengths) - lengths, lengths)
            columns = [self._keys.take(np.repeat(rows, lengths)), ranks, self._keys.take(neighbors)]
            columns += [scores.round(FLOAT32_DIGITS), *(column.take(neighbors) for column in self._fields.values())]
            yield pa.record_batch(columns, names=self.schema.names).cast(self.schema)


def _inert(column: pa.Array) -> pa.Array:
    """With an apostrophe before any text that a spreadsheet would run. A negative id is only a number."""
    if column.type not in (pa.string(), TEXT):
        return column
    is_number = pc.match_substring_regex(column, r"^\s*-\d+$")
    return pc.if_else(is_number, column, pc.replace_substring_regex(column, r"^(\s*[=+@-]|[\t\r])", r"'\1"))
