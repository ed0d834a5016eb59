"""Searches of a catalogue, for a box that someone types in."""

from typing import Annotated

from fastapi import Query, Request, Response

from wordkin.queries.item_search import FieldValues, FoundItems, field_values, search_items
from wordkin.queries.view import View
from wordkin_app.api.answering import Cost, answer, model_for
from wordkin_app.api.bodies import ModelQuery
from wordkin_app.api.routing import QUERY, new_router

router = new_router("catalogue")

Limit = Annotated[int, Query(ge=1, le=1000)]
Typed = Annotated[str, Query(max_length=1000)]
_SMALL_CATALOGUE = 50_000  # items, all of which one letter may match


def _cost(view: View) -> Cost:
    return "small" if len(view.require_catalogue().catalogue.table) <= _SMALL_CATALOGUE else "large"


@router.get("/items/search", response_model=FoundItems)
@QUERY
async def search(
    request: Request,
    q: Typed,
    limit: Limit = 10,
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
    title_column: Annotated[str | None, Query(description="Unset: the catalogue's own.")] = None,
    model: ModelQuery = None,
) -> Response:
    """The catalogue's items whose text has every word of `q`, those with it in their title first, and how many there are."""
    view = (await model_for(request, model, with_catalogue=True)).view
    return await answer(
        request, _cost(view), lambda: search_items(view, q, limit=limit, offset=offset, title_column=title_column)
    )


@router.get("/items/values", response_model=FieldValues)
@QUERY
async def values(request: Request, field: str, q: Typed = "", limit: Limit = 10, model: ModelQuery = None) -> Response:
    """The most frequent values of a text field that hold `q`, each with its number of items."""
    view = (await model_for(request, model, with_catalogue=True)).view
    return await answer(request, _cost(view), lambda: field_values(view, field, q, limit=limit))
