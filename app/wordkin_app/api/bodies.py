"""What the bodies of requests and answers share."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Query, Request, Response
from pydantic import ConfigDict, Field

from wordkin.catalogue.live import ItemOptions
from wordkin.config import StrictModel
from wordkin.queries.answers import dumps
from wordkin.system.pace import TooSlow, must_be_quick
from wordkin_app.api.lanes import while_connected
from wordkin_app.api.receiving import parse_json
from wordkin_app.api.services import services, visible_fields

MAX_BATCH = 10_000
_MODEL = "`name`, `name@3` or `name@alias`. Left out, the default model."
ModelQuery = Annotated[str | None, Query(description=_MODEL)]
ModelField = Annotated[str | None, Field(description=_MODEL)]
Words = Annotated[list[str], Field(min_length=1, max_length=MAX_BATCH)]
WHERE = 'A filter on the catalogue\'s fields, as {"price": {"$lt": 5}}.'
FIELDS, NEW_ITEMS = "Fields of the catalogue to show.", "Whether items that joined after training may answer."
WhereQuery = Annotated[str | None, Query(description=WHERE)]
FieldsQuery = Annotated[list[str] | None, Query(description=f"{FIELDS} Repeat it for each.")]
NewItemsQuery = Annotated[bool, Query(description=NEW_ITEMS)]
FieldNames = Annotated[list[str] | None, Field(max_length=500, description=FIELDS)]
Result = TypeVar("Result")
Cost = Literal["quick", "small", "large"]  # up to about a millisecond, up to some tens of them, or more
FILE: dict[str, Any] = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
FILE_BODY = {"requestBody": {"required": True, **FILE}}


class Body(StrictModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # an id may be sent as a number

    model: ModelField = None


class WordsBody(Body):
    words: Words


def reply(document: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """Documents are typed where they are built, so they skip FastAPI's second validation."""
    return Response(dumps(document), status, headers, "application/json")


async def computed(request: Request, work: Callable[[], Result], cost: Cost) -> Result:
    """Quick work is done on the event loop, since a thread would cost more than the work.

    Work that proves slow, as for a word that is not stored or a filter that is new, goes to a thread after all.
    """
    if cost == "quick":
        token = must_be_quick.set(True)
        try:
            return work()
        except TooSlow:
            pass
        finally:
            must_be_quick.reset(token)
    if cost == "large":
        return await while_connected(request, services(request).lanes["heavy"].run(work))
    return await services(request).lanes["queries"].run(work)


async def reply_when_built(request: Request, build: Callable[[], Any], cost: Cost) -> Response:
    return await computed(request, lambda: reply(build()), cost)


def item_options(request: Request, where: Any, fields: list[str] | None, new_items: bool) -> ItemOptions:
    """`where` is JSON text where it comes from an address."""
    where = parse_json(where, "`where`") if isinstance(where, str) else where
    return ItemOptions(where, fields, new_items, visible_fields(request))
