"""Gives each column of a table one of the kinds that a field can have."""

import ast
import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from wordkin.catalogue.kinds import LARGEST_NUMBER, TEXT, TYPES, as_column, kind_of_value
from wordkin.errors import BadInput
from wordkin.tables.parquet import as_strings, is_list

_SAMPLE = 2000  # cells
_MISSING = pa.array(["na", "n/a", "#n/a", "nan", "null", "none", "-"], TEXT)  # among numbers or booleans
_TRUE, _FALSE = pa.array(["true", "yes"], TEXT), pa.array(["false", "no"], TEXT)
# No leading zero and at most 15 digits, so that a postcode or a long id stays as it was typed.
_WHOLE = r"-?(0|[1-9]\d{0,14})"
_PLAIN_NUMBER = rf"^({_WHOLE}(\.\d+)?|-?\.\d+|-?\d(\.\d+[eE]\+?|(\.\d+)?[eE]-)(0?\d|1[0-4])|-?\d[eE]\+(0?\d|1[0-4]))$"
# Each has the marks between thousands, and the decimal mark.
_NUMBER_STYLES = {
    (",", "."): rf"^({_WHOLE}|-?[1-9]\d{{0,2}}(,\d{{3}}){{1,4}})(\.\d+)?$",
    (".", ","): rf"^({_WHOLE}|-?[1-9]\d{{0,2}}(\.\d{{3}}){{1,4}})(,\d+)?$",
}
_NEARLY_ALL = 0.9
_LIST_SHARE = 0.1  # of a column's cells have a bar between two values, where it holds lists


def from_cells(name: str, cells: pa.Array) -> pa.Array:
    """A column of a delimited file, in which everything is text."""
    column = _compact(cells.cast(TEXT))
    if not pa.types.is_dictionary(column.type):
        return _parsed(name, column)
    values = _parsed(name, column.dictionary)
    return column if values.type == TEXT else values.take(column.indices)


def from_typed(column: pa.Array) -> pa.Array:
    """A column of Parquet or of a data frame. What is neither a number nor a boolean, such as a date, becomes text."""
    kind = column.type
    if column.null_count == len(column):
        return pa.nulls(len(column))
    if pa.types.is_dictionary(kind):
        return from_typed(column.dictionary_decode())
    if is_list(kind):
        lists = pa.concat_arrays([column.cast(pa.list_(kind.value_type))])  # whose offsets start at 0
        values = lists.values if _is_number(lists.values) else as_strings(lists.values)
        return pa.ListArray.from_arrays(lists.offsets, _as_elements(values), mask=lists.is_null())
    if pa.types.is_boolean(kind):
        return column
    if _is_number(column):
        # Through text, so that the float32 0.1 stays 0.1.
        numbers = (column if kind == pa.float64() or pa.types.is_integer(kind) else as_strings(column)).cast(
            pa.float64()
        )
        return pc.if_else(pc.is_finite(numbers), numbers, None)
    return _compact(as_strings(column).cast(TEXT))


def from_values(name: str, values: Sequence[Any]) -> pa.Array:
    """A column of JSON. Where its rows disagree, a lone value joins the lists, and numbers join the text."""
    try:
        return from_typed(pa.array(values))
    except (pa.ArrowException, OverflowError, UnicodeEncodeError):
        pass
    has_lists = any(isinstance(value, list) for value in values)

    def as_text(value: Any) -> str:
        if isinstance(value, dict | list):
            raise BadInput(f"The field {name!r} holds {value!r:.60}. A field is text, a number, a boolean or a list.")
        return value.encode(errors="replace").decode() if isinstance(value, str) else json.dumps(value)

    def as_cell(value: Any) -> Any:
        return list(map(as_text, value if isinstance(value, list) else [value])) if has_lists else as_text(value)

    cells = [None if value is None else as_cell(value) for value in values]
    return from_typed(as_column(cells, "list of text" if has_lists else "text"))


def _is_number(column: pa.Array) -> bool:
    if pa.types.is_integer(column.type):
        return all(abs(end or 0) <= LARGEST_NUMBER for end in pc.min_max(column).as_py().values())
    return pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)


def _as_elements(values: pa.Array) -> pa.Array:
    return from_typed(values) if values.null_count < len(values) else values.cast(TEXT)


def _compact(text: pa.Array) -> pa.Array:
    """As a dictionary where its values repeat, so that a filter tests each of them once."""
    sample = _sample(text)
    return text.dictionary_encode() if len(sample.unique()) <= 0.95 * len(sample) else text


def _sample(column: pa.Array) -> pa.Array:
    return column[:: max(1, len(column) // _SAMPLE)].drop_null()


def _all_match(text: pa.Array, pattern: str) -> bool:
    return all(pc.match_substring_regex(part, pattern).false_count == 0 for part in (_sample(text), text))


def _parsed(name: str, text: pa.Array) -> pa.Array:
    if text.null_count == len(text):
        return pa.nulls(len(text))
    if _all_match(text, r"^(?i:[-+\d.,e]+|true|false|yes|no|#?n/?a|nan|null|none)$"):
        folded = pc.ascii_lower(text)
        present = pc.if_else(pc.is_in(folded, _MISSING), None, folded)
        if present.null_count < len(present) and (values := _booleans(present) or _numbers(name, present)):
            return values
    return _written_lists(text) or _barred_lists(text) or text


def stray_cell(column: pa.Array) -> str | None:
    """Where a column of text is nearly all numbers, the first cell that made it text."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary
    if column.type != TEXT:
        return None
    if pc.match_substring_regex(sample := _sample(column), _PLAIN_NUMBER).true_count <= _NEARLY_ALL * len(sample):
        return None
    strays = column.filter(pc.invert(pc.match_substring_regex(column, _PLAIN_NUMBER)))
    return strays[0].as_py() if len(strays) else None


def _booleans(text: pa.Array) -> pa.Array | None:
    is_true = pc.is_in(text, _TRUE)
    if is_true.true_count + pc.is_in(text, _FALSE).true_count + text.null_count < len(text):
        return None
    return pc.if_else(text.is_valid(), is_true, None)


def _numbers(name: str, text: pa.Array) -> pa.Array | None:
    if _all_match(text, _PLAIN_NUMBER):
        return text.cast(pa.float64())
    styles = [marks for marks, pattern in _NUMBER_STYLES.items() if _all_match(text, pattern)]
    if len(styles) > 1:
        example = text.filter(pc.match_substring(text, ","))[0].as_py()
        raise BadInput(
            f"The column {name!r} has numbers such as {example}, whose comma may mark thousands or decimals. "
            "Save them with no mark between thousands, and with a point before decimals."
        )
    for thousands, decimal in styles:
        return pc.replace_substring(pc.replace_substring(text, thousands, ""), decimal, ".").cast(pa.float64())
    return None


def _written_lists(text: pa.Array) -> pa.Array | None:
    """As JSON or pandas writes them: `["a", "b"]` and `['a', 'b']`."""
    if not _all_match(text, r"^\[.*\]$"):
        return None
    try:
        lists = [
            cell and (json.loads if cell.startswith('["') else ast.literal_eval)(cell) for cell in text.to_pylist()
        ]
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    kinds = {kind_of_value(one) for one in lists if one}
    return from_values("", lists) if kinds <= {"list of text", "list of numbers"} else None


def _barred_lists(text: pa.Array) -> pa.Array | None:
    """As `red|green`. A title's bar has spaces around it, as in `Mug | Blue`."""
    sample = _sample(text)
    if pc.match_substring_regex(sample, r"\S\|\S").true_count < max(1, _LIST_SHARE * len(sample)):
        return None
    return from_typed(pc.split_pattern(text, "|").cast(TYPES["list of text"]))
