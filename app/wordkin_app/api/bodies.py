"""What the bodies of requests and answers share."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import anyio.from_thread
from fastapi import Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from wordkin.queries.answers import dumps
from wordkin.store.disk import replacing
from wordkin.versions.lexicon import SlowLookup, slow_lookups_allowed

MAX_BATCH = 10_000
_MODEL = "`name`, `name@3` or `name@alias`. Left out, the default model."
ModelQuery = Annotated[str | None, Query(description=_MODEL)]
ModelField = Annotated[str | None, Field(description=_MODEL)]
Words = Annotated[list[str], Field(min_length=1, max_length=MAX_BATCH)]
FILE: dict[str, Any] = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
FILE_BODY = {"requestBody": {"required": True, **FILE}}


def reply(document: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """Documents are typed where they are built, so they skip FastAPI's second validation."""
    return Response(dumps(document), status, headers, "application/json")


async def reply_when_built(build: Callable[[], Any], *, is_quick: bool = False) -> Response:
    """Work that could hold up other requests goes to a thread. For quick work, that would cost more than the work.

    A word that is not stored is never quick, so a question that has one goes to a thread after all.
    """
    if is_quick:
        token = slow_lookups_allowed.set(False)
        try:
            return reply(build())
        except SlowLookup:
            pass
        finally:
            slow_lookups_allowed.reset(token)
    return await run_in_threadpool(lambda: reply(build()))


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
