"""What the bodies of requests and answers share."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

import anyio.from_thread
import orjson
from fastapi import Query, Request, Response
from pydantic import ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from wordkin.catalogue.live import ItemOptions
from wordkin.config import StrictModel
from wordkin.errors import BadInput
from wordkin.queries.answers import dumps
from wordkin.store.disk import replacing
from wordkin.system.quick import TooSlow, must_be_quick
from wordkin_app.api.services import visible_fields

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


async def computed(work: Callable[[], Result], *, is_quick: bool = False) -> Result:
    """Work that could hold up other requests goes to a thread. For quick work, that would cost more than the work.

    Work that proves slow, as for a word that is not stored or a filter that is new, goes to a thread after all.
    """
    if is_quick:
        token = must_be_quick.set(True)
        try:
            return work()
        except TooSlow:
            pass
        finally:
            must_be_quick.reset(token)
    return await run_in_threadpool(work)


async def reply_when_built(build: Callable[[], Any], *, is_quick: bool = False) -> Response:
    return await computed(lambda: reply(build()), is_quick=is_quick)


def parse_json(text: bytes | str, what: str = "The body") -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise BadInput(f"{what} is not valid JSON: {error.msg}.") from None


def item_options(request: Request, where: Any, fields: list[str] | None, new_items: bool) -> ItemOptions:
    """`where` is JSON text where it comes from an address."""
    where = parse_json(where, "`where`") if isinstance(where, str) else where
    return ItemOptions(where, fields, new_items, visible_fields(request))


def save_body(request: Request, path: Path) -> None:
    """From a route's thread. The body streams to disk, and `path` appears only when it is whole."""
    chunks = request.stream()

    async def next_chunk() -> bytes:
        return await anext(chunks, b"")

    def body() -> Iterator[bytes]:
        while chunk := anyio.from_thread.run(next_chunk):
            yield chunk

    with replacing(path) as file:
        file.writelines(body())
