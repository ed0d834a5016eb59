"""What every kind of table gives its reader."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from wordkin.errors import BadInput, UnknownColumns

# An Arrow array of strings or of lists of strings. Arrow is not imported here, because prose never needs it.
Column = Any
USE_SQL = "For a column that is nested, split in two or in another file, make the table with `sql`."


class Table(ABC):
    name: str  # of its file
    columns: list[str]
    hint = ""  # what else to try, when a column isn't found

    def __init__(self, name: str, columns: list[str]) -> None:
        self.name, self.columns = name, columns
        self.left_out: Counter[str] = Counter()  # rows that `read` passes over, by reason

    @abstractmethod
    def read(self, places: Sequence[int]) -> Iterator[list[Column]]:
        """Batches of the columns at `places`. It can be called once."""

    def read_typed(self, places: Sequence[int]) -> Iterator[list[Any]]:
        """In place of `read`: as the file has them, with its own types if it has any."""
        return self.read(places)

    def holds_lists(self, place: int) -> bool:
        return False

    def find(self, names: Sequence[str]) -> list[int]:
        return find_columns(self.name, self.columns, names, f"{self.hint} {USE_SQL}")


def find_columns(table: str, columns: list[str], names: Sequence[str], hint: str = "") -> list[int]:
    """The places of `names`. With none, that of the text column, if it is plain which that is."""
    if not names and len(columns) == 1:
        return [0]
    places = []
    for name in names or ["text"]:
        found = [place for place, other in enumerate(columns) if other == name]
        found = found or [place for place, other in enumerate(columns) if fold(other) == fold(name)]
        if len(found) > 1:
            raise BadInput(f"{table} has {len(found)} columns named {name!r}. Rename all but one.")
        if not found:
            ask = "is a table. Name its text_column, or for an event log its session_column and item_column"
            raise unknown_columns(f"{table} {f'has no column {name!r}' if names else ask}.", columns, hint)
        places += found
    return places


def unknown_columns(fault: str, columns: Sequence[str], hint: str = "", option: str | None = None) -> UnknownColumns:
    named = [column for column in columns if column]
    choices = ", ".join(repr(column[:40]) for column in named[:40])
    return UnknownColumns(f"{fault} Its columns: {choices}. {hint.strip()}".strip(), named, option=option)


def fold(name: str) -> str:
    """Column names match whatever their case and spacing, and with or without a type as RecBole writes it."""
    return " ".join(re.sub(r":(token|float)(_seq)?$", "", name).replace("_", " ").casefold().split())


@dataclass
class Tally:
    rows: int = 0  # lines of text, lists of tokens, or rows of a table
    left_out: Counter[str] = field(default_factory=Counter)  # by reason, which completes "3 rows that ..."
    same_time: int = 0  # events that have the time of the one before them in their session
