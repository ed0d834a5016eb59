"""What an export writes where it has no id: a placeholder such as `(not set)`, or the padding of a list."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordkin.arrays import Array
from wordkin.options import DEFAULT_NULLS
from wordkin.tables.table import Column

# As analytics tools, JavaScript, Python and spreadsheets write them. `NA`, `0` and `-1` may be real ids.
_NEVER_WORDS = "(not set)", "(none)", "(other)", "(not provided)", "[object Object]", "<NA>", "#N/A"
_WORDS = "undefined", "null", "None", "nan", "NaN", "N/A", "n/a"
PADDING = "0"


def placeholders(null_values: Sequence[str], *, may_be_words: bool = False) -> Column:
    """Whoever sets `null_values` has said which cells are empty, so nothing else is taken to be."""
    known = _NEVER_WORDS if may_be_words else _NEVER_WORDS + _WORDS
    return pa.array(known if tuple(null_values) == DEFAULT_NULLS else (), pa.string())


def without_fillers(lists: Column, placeholders: Column, found: Counter[str]) -> Column:
    """A column of lists of ids, without its padding and `placeholders`. They are counted in `found`."""
    ids, lengths = lists.flatten(), pc.list_value_length(lists).fill_null(0).to_numpy()
    is_filler = pc.is_in(ids, placeholders).to_numpy(zero_copy_only=False)
    filled = lengths[lengths > 0]
    if len(filled) > 1 and filled.min() == filled.max():
        is_zero = pc.equal(ids, PADDING).fill_null(False).to_numpy(zero_copy_only=False)
        if _is_padding(is_zero.reshape(len(filled), -1)):
            is_filler = is_filler | is_zero
    if not is_filler.any():
        return lists
    found.update({entry["values"]: entry["counts"] for entry in pc.value_counts(ids.filter(is_filler)).to_pylist()})
    kept_before = np.append(0, np.cumsum(~is_filler))
    offsets = kept_before[np.append(0, np.cumsum(lengths))]
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), ids.filter(~is_filler))


def _is_padding(is_zero: Array) -> bool:
    """[lists, places]: whether the zeros stand only in runs at the same end of each list, and some run is a long one."""
    steps = np.diff(is_zero.astype(np.int8), axis=1)
    return bool(((steps >= 0).all() or (steps <= 0).all()) and is_zero.sum(1).max() > 1)
