"""What every route module shares: the app's services, its kind of route, and how it answers."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import anyio.from_thread
import orjson
from fastapi import APIRouter, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor

from wordkin.errors import BadInput
from wordkin.model import Model
from wordkin.queries.answers import dumps
from wordkin.store.disk import replacing
from wordkin_app.api.problems import MEDIA_TYPE
from wordkin_app.api.serving import Serving
from wordkin_app.corpora import Corpora
from wordkin_app.jobs.queue import Jobs
from wordkin_app.settings import Settings

_QUICK_READ, _QUICK_SCAN = 1 << 17, 1 << 24  # numbers
_MODEL = "`name`, `name@3` or `name@alias`. Left out, the default model."
ModelQuery = Annotated[str | None, Query(description=_MODEL)]
ModelField = Annotated[str | None, Field(description=_MODEL)]
FILE: dict[str, Any] = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
FILE_BODY = {"requestBody": {"required": True, **FILE}}


@dataclass(frozen=True)
class Services:
    settings: Settings
    serving: Serving
    jobs: Jobs
    corpora: Corpora
    stopping: threading.Event


def services(request: Request) -> Services:
    """Called, and not injected: FastAPI's dependencies cost more than a lookup does."""
    return request.app.state.services


class _AnyKey(PathConvertor):
    regex = "(?s:.*)"  # slashes and line ends too


register_url_convertor("key", _AnyKey())


class _JsonRequest(Request):
    async def json(self) -> Any:
        """orjson is faster, and refuses what is not JSON: NaN, and halves of surrogate pairs."""
        return orjson.loads(await self.body())


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Any]:
        handle = super().get_route_handler()

        parameters = {field.alias: field for field in self.dependant.query_params}

        async def checked(request: Request) -> Response:
            if request.scope["query_string"] and self.include_in_schema:
                _check_query(request, parameters)
            return await handle(_JsonRequest(request.scope, request.receive) if self.body_field else request)

        return checked


def _check_query(request: Request, parameters: dict[str, Any]) -> None:
    for name in request.query_params:
        if name not in parameters:
            raise BadInput(
                f"Unknown query parameter {name[:80]!r}. This route takes: {', '.join(parameters) or 'none'}."
            )
        if len(request.query_params.getlist(name)) > 1 and "list" not in str(parameters[name].field_info.annotation):
            raise BadInput(f"The query parameter {name!r} is given more than once.")


def new_router(tag: str) -> APIRouter:
    schema = {"$ref": "#/components/schemas/Problem"}
    failure = {"description": "A problem document.", "content": {MEDIA_TYPE: {"schema": schema}}}
    return APIRouter(tags=[tag], route_class=_Route, responses={"4XX": failure, "5XX": failure})


def reply(document: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """Documents are typed where they are built, so they skip FastAPI's second validation."""
    return Response(dumps(document), status, headers, "application/json")


async def reply_when_built(build: Callable[[], Any], quick: bool = False) -> Response:
    """Work that could hold up other requests goes to a thread. For `quick` work, that would cost more than the work."""
    return reply(build()) if quick else await run_in_threadpool(lambda: reply(build()))


def is_quick(model: Model, words: Sequence[str], further_rows: int = 0) -> bool:
    """Whether a question reads few rows, and has no unknown word to find suggestions for."""
    return (len(words) + further_rows) * model.dim <= _QUICK_READ and None not in model.lexicon.rows(words)


def is_quick_to_scan(model: Model) -> bool:
    return model.matrix.size <= _QUICK_SCAN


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
