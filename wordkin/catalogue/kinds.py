"""What a field may hold: text, numbers, booleans, or lists of text or of numbers."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pyarrow as pa

from wordkin.errors import BadInput, TooLarge

Kind = Literal["text", "number", "boolean", "list of text", "list of numbers", "list"]  # the last while all are empty
Kinds = Mapping[str, Kind | None]  # by field; None until it has a value
Fields = dict[str, Any]  # one item's

TEXT = pa.large_string()
TYPES: dict[Kind | None, pa.DataType] = {
    "text": TEXT,
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "list of text": pa.list_(TEXT),
    "list of numbers": pa.list_(pa.float64()),
    "list": pa.list_(pa.null()),
    None: pa.null(),
}
ELEMENTS: dict[Kind | None, Kind | None] = {"list of text": "text", "list of numbers": "number", "list": None}
_LISTS = {element: kind for kind, element in ELEMENTS.items()}
LARGEST_NUMBER = 2**53  # up to which a float64 holds every whole number
MAX_FIELDS = 500


def kind_of_type(stored: pa.DataType) -> Kind | None:
    """Text that repeats is stored as a dictionary."""
    if pa.types.is_list(stored):
        return _LISTS.get(kind_of_type(stored.value_type), "list of numbers")
    if pa.types.is_dictionary(stored):
        return "text"
    return next(kind for kind, plain in TYPES.items() if plain == stored)


def kind_of_value(value: object) -> Kind | None:
    """None for what no field can hold."""
    if isinstance(value, str):
        return "text"
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, int | float):
        return "number" if abs(value) <= LARGEST_NUMBER else None
    if isinstance(value, list):
        held = {kind_of_value(element) for element in value}
        return None if len(held) > 1 or None in held else _LISTS.get(held.pop() if held else None)
    return None


def kinds_with(kinds: Kinds, fields: Fields) -> Kinds:
    """With any fields that an item brings. A field's first value settles its kind."""
    for name, value in fields.items():
        if (known := kinds.get(name)) in (None, "list"):
            kinds = {**kinds, name: kind_of_value(value) or known}
    return kinds


def check_fields(kinds: Kinds, key: str, fields: Fields) -> None:
    """Refuses a value of another kind than its field's."""
    if new := [name for name in fields if name not in kinds]:
        check_field_names([*kinds, *new])
    for name, value in fields.items():
        known, given = kinds.get(name), kind_of_value(value)
        are_lists = "list" in (known, given) and known in ELEMENTS and given in ELEMENTS
        if value is not None and not (given and (known in (None, given) or are_lists)):
            wanted = (
                f"is a field of {'lists' if known == 'list' else known}"
                if known
                else "can hold text, a number, a boolean or a list"
            )
            raise BadInput(f"Item {key[:60]!r}: {name!r} {wanted}, and not {value!r:.60}.")


def check_field_names(names: Sequence[str]) -> None:
    if len(names) > MAX_FIELDS:
        raise TooLarge(f"A catalogue has up to {MAX_FIELDS} fields, and this one would have {len(names):,}.")
    for name in names:
        if not is_field_name(name):
            raise BadInput(f"{name!r:.60} can't name a field. A name is printable text that doesn't start with $.")


def is_field_name(name: object) -> bool:
    return isinstance(name, str) and bool(name) and not name.startswith("$") and name.isprintable()


def as_column(values: Sequence[Any], kind: Kind | None) -> pa.Array:
    return pa.array(values, TYPES[kind]) if kind else pa.nulls(len(values))


def as_typed(value: Any) -> Any:
    """A stored value, with each whole number as an integer."""
    if isinstance(value, list):
        return list(map(as_typed, value))
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) <= LARGEST_NUMBER else value
