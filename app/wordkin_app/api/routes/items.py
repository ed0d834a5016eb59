"""A model's catalogue."""

from typing import Annotated, Any

import orjson
from fastapi import Query, Request, Response
from pydantic import Field
from typing_extensions import TypedDict

from wordkin.catalogue import Item, SchemaOptions
from wordkin.config import StrictModel
from wordkin.errors import BadInput
from wordkin.options import table_options
from wordkin.store.catalogues import CatalogueSummary, Loaded, StoredCatalogue
from wordkin.store.registry import check_name
from wordkin.store.workspace import temporary_workspace
from wordkin_app.api.access import Permission
from wordkin_app.api.answering import Cost, answer, model_for
from wordkin_app.api.bodies import (
    FILE_BODY,
    MAX_BATCH,
    ModelQuery,
    WordsBody,
    reply,
)
from wordkin_app.api.receiving import save_body
from wordkin_app.api.routing import QUERY, UPLOAD, Policy, new_router
from wordkin_app.api.services import services, visible_fields

router = new_router("catalogue")


class ChangesBody(StrictModel):
    """An item keeps the fields that aren't given, and null in its place removes it."""

    model_config = {"json_schema_extra": {"examples": [{"items": {"85123A": {"in_stock": False}}}]}}  # noqa: RUF012

    items: dict[str, Any] = Field(min_length=1, max_length=MAX_BATCH)


class FieldsBody(WordsBody):
    fields: list[str] | None = Field(None, max_length=500, description="Left out, all of them.")


class FieldsAnswer(TypedDict):
    model: str
    fields: list[dict[str, Any] | None]


class Found(TypedDict):
    model: str
    items: list[Item]


class Changed(TypedDict):
    model: str
    changed: int


def _catalogue(request: Request, name: str) -> StoredCatalogue:
    return services(request).models.catalogue(check_name(name))


KeyColumn = Annotated[str | None, Query(description="The column of the items' ids, as the log has them.")]
KindsJson = Annotated[str, Query(description='JSON, as {"tags": "list"}. Also text, number, boolean and skip.')]
TitleColumn = Annotated[str | None, Query(description="The field that people know an item by.")]
DecimalMark = Annotated[str | None, Query(description="The mark before decimals: a point or a comma.")]


def schema_options(key_column: str | None, kinds: str, title_column: str | None, decimal: str | None) -> SchemaOptions:
    try:
        return SchemaOptions(key_column, orjson.loads(kinds), title_column, decimal)
    except orjson.JSONDecodeError:
        raise BadInput('`kinds` is JSON, as {"tags": "list"}.', option="kinds") from None


@router.put("/models/{name}/items", response_model=Loaded, openapi_extra=FILE_BODY)
@UPLOAD
def replace(
    request: Request,
    name: str,
    key_column: KeyColumn = None,
    kinds: KindsJson = "{}",
    title_column: TitleColumn = None,
    decimal: DecimalMark = None,
    new_ids: Annotated[
        bool, Query(description="Take it although the live version has almost none of its keys.")
    ] = False,
    encoding: str = "utf-8",
    delimiter: Annotated[str | None, Query(max_length=8)] = None,
    header: bool | None = None,
) -> Response:
    """The body is a table, which replaces the catalogue in one step."""
    catalogue, options = _catalogue(request, name), table_options(encoding, delimiter, header)
    schema = schema_options(key_column, kinds, title_column, decimal)
    with temporary_workspace(catalogue.store) as workspace:
        save_body(request, workspace / "upload", sync=False)
        with services(request).importing:
            return reply(catalogue.replace(workspace / "upload", schema, options, new_ids=new_ids, name="The upload"))


@router.patch("/models/{name}/items", response_model=Changed)
@Policy(direct=True)
async def change(request: Request, name: str, body: ChangesBody) -> Response:
    """Changes, adds or removes some items: all of them, or none."""
    await services(request).lanes["store"].run(lambda: _catalogue(request, name).change(body.items))
    return reply(Changed(model=name, changed=len(body.items)))


@router.delete("/models/{name}/items", status_code=204)
def remove(request: Request, name: str) -> None:
    _catalogue(request, name).remove()


@router.get("/models/{name}/items", response_model=CatalogueSummary)
@Policy(Permission.READ)
def summary(request: Request, name: str) -> Response:
    """How many items it has, and its schema."""
    return reply(_catalogue(request, name).summary(visible_fields(request)))


@router.get("/models/{name}/items/{key:key}", response_model=Item)
@QUERY
async def item(request: Request, name: str, key: str) -> Response:
    return await answer(request, "small", lambda: _catalogue(request, name).item(key, visible_fields(request)))


@router.post("/fields", response_model=FieldsAnswer)
@QUERY
async def fields(request: Request, body: FieldsBody, model: ModelQuery = None) -> Response:
    """The fields of some of a version's items, in order, with null for an item that the catalogue lacks."""
    asked = await model_for(request, body.model or model, with_catalogue=True)
    cost: Cost = "small" if len(body.words) <= 1000 else "large"
    return await answer(
        request, cost, lambda: FieldsAnswer(model=asked.ref, fields=asked.fields(body.words, body.fields))
    )


@router.get("/items", response_model=Found)
@QUERY
async def find(
    request: Request, q: str, limit: Annotated[int, Query(ge=1, le=1000)] = 10, model: ModelQuery = None
) -> Response:
    """A version's items whose text fields have every word of `q`, the most frequent first."""
    view = (await model_for(request, model, with_catalogue=True)).view
    catalogue = view.require_catalogue()
    return await answer(request, "small", lambda: Found(model=view.ref, items=catalogue.find(q, limit, view.visible)))
