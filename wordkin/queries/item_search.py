"""Finds a catalogue's items by their text, and a field's values, for a person who is typing."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from typing_extensions import TypedDict

from wordkin.catalogue import Item, only_visible
from wordkin.errors import BadInput, Refused
from wordkin.queries.view import View

if TYPE_CHECKING:
    from wordkin.queries.joined_catalogue import JoinedCatalogue

# ruff: noqa: PLC0415 (Arrow, which a model with no catalogue never needs)


class FoundItem(Item):
    has_vector: bool


class FoundItems(TypedDict):
    """`total` counts every item that matches, of which `items` is one page."""

    model: str
    total: int
    items: list[FoundItem]


class FieldValue(TypedDict):
    value: str
    items: int


class FieldValues(TypedDict):
    model: str
    values: list[FieldValue]


def search_items(view: View, text: str, *, limit: int, offset: int = 0, title_column: str | None = None) -> FoundItems:
    """The item whose key is `text`, then those whose title has its every word, then those whose other text does.

    Within each of those, the most frequent come first, and those that have no vector last.
    """
    joined = view.require_catalogue()
    keys = list(dict.fromkeys(_matching_keys(joined, view, text, title_column or joined.catalogue.schema.title_column)))
    page = keys[offset : offset + limit]
    fields = joined.fields(page, joined.field_names(None, view.visible))
    items = [
        FoundItem(key=key, fields=found or {}, has_vector=joined.lexicon.row(key) is not None)
        for key, found in zip(page, fields, strict=True)
    ]
    return FoundItems(model=view.ref, total=len(keys), items=items)


def _matching_keys(joined: "JoinedCatalogue", view: View, text: str, title_column: str | None) -> Iterator[str]:
    from wordkin.catalogue.where import mentioning

    kinds = only_visible(joined.catalogue.kinds, view.visible)
    title = {name: kind for name, kind in kinds.items() if name == title_column}
    # An item that has never sold may not be on sale yet, so a client with no key is told of none.
    with_unlearnt = view.visible is None
    if with_unlearnt and joined.catalogue.get(text, ()) is not None:
        yield text
    for searched in (title, kinds):
        if where := mentioning(text, searched):
            yield from joined.keys_with_vectors(where)
            yield from joined.keys_without_vectors(where) if with_unlearnt else ()


def field_values(view: View, field: str, text: str, *, limit: int) -> FieldValues:
    """Those of a field of text, or of lists of text, that hold `text` in any case. The most frequent come first."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from wordkin.catalogue.kinds import TEXT

    joined = view.require_catalogue()
    joined.field_names([field], view.visible)
    if view.visible is not None:
        raise Refused("A field's values would show items that are not on sale yet, so they need a key.")
    if joined.catalogue.kinds[field] in ("number", "boolean", "list of numbers"):
        raise BadInput(f"The field {field!r:.60} holds no text.", option="field")
    column = joined.catalogue.current_column(field)
    cells = column.flatten() if pa.types.is_list(column.type) else column
    counted = pa.Table.from_struct_array(pc.value_counts(cells.cast(TEXT).drop_null()))
    matching = counted.filter(pc.match_substring(counted["values"], text, ignore_case=True))
    first = matching.sort_by([("counts", "descending"), ("values", "ascending")]).slice(0, limit)
    values = [FieldValue(value=row["values"], items=row["counts"]) for row in first.to_pylist()]
    return FieldValues(model=view.ref, values=values)
