"""A model's catalogue: a table of its items, which belongs to its name and changes at any time.

Its modules import Arrow, so they are imported only once a catalogue is needed. This one has what is needed before that.
"""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from typing_extensions import TypedDict

from wordkin.errors import Advice, WordkinError

JOURNAL, REMOVED = "journal.jsonl", "removed"  # the files by which its folder says that it has one, or had
Value = TypeVar("Value")
Visible = Collection[str] | None  # the fields that a caller with no key may see; None is one who may see everything


class Item(TypedDict):
    key: str
    fields: dict[str, Any]


def only_visible(by_field: Mapping[str, Value], visible: Visible) -> Mapping[str, Value]:
    return by_field if visible is None else {name: value for name, value in by_field.items() if name in visible}


def no_catalogue(kind: type[WordkinError], name: str, message: str = "", option: str | None = None) -> WordkinError:
    return kind(
        message or f"{name} has no catalogue.", option=option, advice=Advice(action="load_catalogue", model=name)
    )
