"""The table of every word's nearest neighbours, for a database or a spreadsheet."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from wordkin.search.index import RowFilter
from wordkin.versions.version import FLOAT32_DIGITS, Version

SCHEMA = pa.schema({"word": pa.string(), "rank": pa.int32(), "neighbor": pa.string(), "score": pa.float32()})
_ROWS = 1 << 17  # of the table in a batch
_FORMULA = re.compile(r"\s*(?!-\d+$)[=+@-]|[\t\r]")  # a spreadsheet would run it; a negative id is only a number


def neighbor_batches(version: Version, k: int, *, for_spreadsheets: bool) -> Iterator[pa.RecordBatch]:
    """`for_spreadsheets` puts an apostrophe before a key that would be taken for a formula."""
    words = version.lexicon.keys.all
    keys = pa.array([f"'{word}" if _FORMULA.match(word) else word for word in words] if for_spreadsheets else words)
    step = max(1, _ROWS // k)
    for start in range(0, len(version), step):
        rows = np.arange(start, min(start + step, len(version)))
        found = version.index.nearest(version.index.unit_vectors(rows), k, rows[:, None], RowFilter(len(version)))
        neighbors, scores = (np.concatenate(side) for side in zip(*found, strict=True))
        each = len(neighbors) // len(rows)
        ranks = np.tile(np.arange(1, each + 1), len(rows))
        columns = [keys.take(np.repeat(rows, each)), ranks, keys.take(neighbors), scores.round(FLOAT32_DIGITS)]
        yield pa.record_batch(columns, names=SCHEMA.names).cast(SCHEMA)
