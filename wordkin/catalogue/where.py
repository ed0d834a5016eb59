"""Filters on a catalogue's fields, with Pinecone's and Chroma's operators. They are checked here, and run by Arrow."""

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import process, utils

from wordkin.arrays import Array
from wordkin.catalogue.kinds import ELEMENTS, Kind, Kinds, as_column, kind_of_value
from wordkin.errors import BadInput
from wordkin.manifest import Note

MAX_CONDITIONS, MAX_DEPTH, MAX_VALUES = 100, 8, 10_000
_JOINS = {"$and": np.logical_and, "$or": np.logical_or}
_ORDERS = {"$gt": pc.greater, "$gte": pc.greater_equal, "$lt": pc.less, "$lte": pc.less_equal}
_OPPOSITES = {"$ne": "$eq", "$nin": "$in", "$not_contains": "$contains"}  # which an item with no value passes
_MENTIONS = "mentions"  # which is not offered in filters
_MOST_NOTES, _MOST_COMPARED, _LONGEST_COMPARED = 3, 5000, 100  # so that a note on a large catalogue stays quick
_OF_ALL = ("$eq", "$ne", "$in", "$nin", "$exists")


class Condition(NamedTuple):
    field: str
    operator: str
    values: tuple[Any, ...]


class Join(NamedTuple):
    operator: str
    parts: tuple["Join | Condition", ...]


Where = Join | Condition  # which can be hashed


def parse_where(given: object, kinds: Kinds) -> Where:
    """`kinds` has the fields that the caller may see, and no error tells of another."""
    return _Parser(kinds).filter(given, depth=1)


def mentioning(text: str, kinds: Kinds) -> Where | None:
    """Passes an item whose text has every word of `text` somewhere, in any case. None where nothing could."""
    fields = [name for name, kind in kinds.items() if kind == "text"][:MAX_CONDITIONS]
    words = _encodable(text).split()[: MAX_CONDITIONS // max(len(fields), 1)]
    each = (Join("$or", tuple(Condition(field, _MENTIONS, (word,)) for field in fields)) for word in words)
    return Join("$and", tuple(each)) if fields and words else None


def check_field(name: object, kinds: Kinds) -> None:
    if not isinstance(name, str) or name not in kinds:
        raise BadInput(f"There is no field {name!r:.60}. The choices: {', '.join(kinds) or 'none'}.")


class _Parser:
    def __init__(self, kinds: Kinds) -> None:
        self._kinds, self._conditions, self._values = kinds, 0, 0

    def filter(self, given: object, depth: int) -> Where:
        if not isinstance(given, Mapping) or not given:
            raise BadInput(f'A filter names fields, as {{"price": {{"$lt": 5}}}}, and is not {given!r:.60}.')
        if depth > MAX_DEPTH:
            raise BadInput(f"A filter is nested at most {MAX_DEPTH} deep.")
        parts: list[Where] = []
        for name, wanted in given.items():
            if name in _JOINS:
                if not isinstance(wanted, list | tuple) or not wanted:
                    raise BadInput(f"{name} takes a list of one or more filters.")
                parts.append(Join(name, tuple(self.filter(part, depth + 1) for part in wanted)))
                continue
            if str(name).startswith("$"):
                raise BadInput(f"There is no operator {name!r:.60} between filters. The choices: $and, $or.")
            check_field(name, self._kinds)
            tests = wanted if isinstance(wanted, Mapping) and wanted else {"$eq": wanted}
            parts += [self._condition(name, operator, value) for operator, value in tests.items()]
        return parts[0] if len(parts) == 1 else Join("$and", tuple(parts))

    def _condition(self, field: str, operator: str, value: Any) -> Condition:
        kind = self._kinds[field]
        if operator not in (choices := _operators(kind)):
            holds = f"holds {kind}" if kind else "has no values"
            raise BadInput(f"{field} {holds}, and has no operator {operator!r:.60}. The choices: {', '.join(choices)}.")
        takes_list = operator in ("$in", "$nin")
        if takes_list and not isinstance(value, list | tuple):
            raise BadInput(f"{operator} takes a list, and not {value!r:.60}.")
        values = tuple(value) if takes_list else (value,)
        self._conditions, self._values = self._conditions + 1, self._values + len(values)
        if self._conditions > MAX_CONDITIONS or self._values > MAX_VALUES:
            raise BadInput(f"A filter has at most {MAX_CONDITIONS} conditions and {MAX_VALUES:,} values.")
        wanted = "boolean" if operator == "$exists" else ELEMENTS.get(kind, kind)
        for one in values:
            if (given := kind_of_value(one)) in (None, *ELEMENTS) or given != (wanted or given):
                example = {"text": "text", "number": "a number", "boolean": "true or false"}.get(
                    wanted or "", "a value"
                )
                raise BadInput(
                    f"{operator} on {field} takes {example}, and not {one!r:.60}. Its operators: {', '.join(choices)}."
                )
        return Condition(field, operator, tuple(map(_encodable, values)))


def _encodable(value: Any) -> Any:
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _operators(kind: Kind | None) -> tuple[str, ...]:
    orders = _ORDERS if ELEMENTS.get(kind, kind) in ("number", None) else ()
    return (*_OF_ALL, *orders, *(("$contains", "$not_contains") if kind in (None, *ELEMENTS) else ()))


def passes(where: Where, column_of: Callable[[str], pa.Array]) -> Array:
    """A boolean for each row of some columns."""
    if isinstance(where, Join):
        return reduce(_JOINS[where.operator], (passes(part, column_of) for part in where.parts))
    column = column_of(where.field)
    if where.operator == "$exists":
        return _booleans(column.is_valid()) == where.values[0]
    if where.operator in _OPPOSITES:
        return ~_matches(column, _OPPOSITES[where.operator], where.values)
    return _matches(column, where.operator, where.values)


def absent_values(where: Where, column_of: Callable[[str], pa.Array]) -> list[Note]:
    """A note for each text that the filter asks for and that no item has, with the nearest that some item has."""
    notes = []
    for field, value in islice(_texts_asked_for(where), _MOST_NOTES):
        if _matches(column := column_of(field), "$eq", (value,)).any():
            continue
        column = column.flatten() if pa.types.is_list(column.type) else column
        known = column.drop_null().unique()[:_MOST_COMPARED].cast(pa.large_string()).to_pylist()
        nearest = process.extract(
            value, known, processor=lambda text: utils.default_process(text[:_LONGEST_COMPARED]), limit=3
        )
        choices = f" The nearest: {', '.join(f'{text!r:.100}' for text, _, _ in nearest)}." if nearest else ""
        notes.append(Note(code="no_such_value", message=f"No item has {value!r:.100} in {field}.{choices}"))
    return notes


def _texts_asked_for(where: Where) -> Iterator[tuple[str, str]]:
    if isinstance(where, Join):
        for part in where.parts:
            yield from _texts_asked_for(part)
    elif where.operator in _OPPOSITES.values():
        yield from ((where.field, value) for value in where.values if isinstance(value, str))


def _matches(column: pa.Array, operator: str, values: tuple[Any, ...]) -> Array:
    """A list matches if any of its elements does."""
    if column.null_count == len(column) or not values:
        return np.zeros(len(column), bool)
    if pa.types.is_list(column.type):
        found = np.zeros(len(column), bool)
        owners = pc.list_parent_indices(column).to_numpy()
        found[owners[_matches(column.flatten(), operator, values)]] = True
        return found
    if pa.types.is_dictionary(column.type):
        of_words = np.append(_matches(column.dictionary, operator, values), False)
        return of_words.take(column.indices.fill_null(len(column.dictionary)).to_numpy())
    if operator == _MENTIONS:
        return _booleans(pc.match_substring(column, values[0], ignore_case=True))
    wanted = as_column(values, kind_of_value(values[0]))
    if len(values) > 1:
        return _booleans(pc.is_in(column, wanted))
    return _booleans(_ORDERS.get(operator, pc.equal)(column, wanted[0]))


def _booleans(column: pa.Array) -> Array:
    """Arrow keeps them as bits, which NumPy unpacks many times quicker than Arrow's own conversion."""
    column = column.fill_null(False) if column.null_count else column
    bits = np.unpackbits(np.frombuffer(column.buffers()[1], np.uint8), bitorder="little")
    return bits[column.offset : column.offset + len(column)].view(bool)
