"""A model's catalogue: a table of its items, which belongs to its name and changes at any time.

Its modules import Arrow, so they are imported only once a catalogue is needed. This one has what is needed before that.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from typing_extensions import TypedDict

from wordkin.errors import Advice, BadInput, WordkinError

JOURNAL, REMOVED = "journal.jsonl", "removed"  # the files by which its folder says that it has one, or had
Value = TypeVar("Value")
Visible = Collection[str] | None  # the fields that a caller with no key may see; None is one who may see everything


KINDS = ("text", "number", "boolean", "list", "skip")  # that a user can ask for


@dataclass(frozen=True)
class SchemaOptions:
    """What a user says of a table's columns. A catalogue remembers it for its next upload."""

    key_column: str | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    title_column: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.kinds, Mapping) or not all(
            isinstance(name, str) and kind in KINDS for name, kind in self.kinds.items()
        ):
            choices = ", ".join(KINDS)
            raise BadInput(
                f'`kinds` is like {{"tags": "list"}}, and not {self.kinds!r:.80}. The choices: {choices}.',
                option="kinds",
            )
        if self.decimal not in (None, ".", ","):
            raise BadInput(f"`decimal` is '.' or ',', and not {self.decimal!r:.20}.", option="decimal")


class Item(TypedDict):
    key: str
    fields: dict[str, Any]


def only_visible(by_field: Mapping[str, Value], visible: Visible) -> Mapping[str, Value]:
    return by_field if visible is None else {name: value for name, value in by_field.items() if name in visible}


def no_catalogue(kind: type[WordkinError], name: str, message: str = "", option: str | None = None) -> WordkinError:
    return kind(
        message or f"{name} has no catalogue.", option=option, advice=Advice(action="load_catalogue", model=name)
    )
