"""A short cut for queries, on which FastAPI's own work would cost more than the answer's.

It takes only requests that are valid, and passes every other on. It answers the three busiest kinds itself, and
searches that arrive together share one pass over the vectors. For the other posted queries, it calls the route.
"""

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
from fastapi import Request, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wordkin.errors import WordkinError
from wordkin.model import Model, Scored
from wordkin.queries import answers
from wordkin.search.index import Among
from wordkin_app.api.context import is_quick_to_scan, reply
from wordkin_app.api.problems import from_error
from wordkin_app.api.serving import Serving

_QUERY = re.compile(r"(?:(?:k=(?!.*k=)(?P<k>[1-9]\d?|100)|model=(?!.*model=)(?P<model>[\w.@-]+))(?:&|$))*", re.ASCII)
_TOGETHER = 64
_Question = tuple[list[int], "asyncio.Future[list[Scored]]"]


class Express:
    def __init__(self, app: ASGIApp, serving: Serving, routes: Iterable[Any]) -> None:
        """The POST routes among `routes` take a request, a body and a model."""
        self._app, self._serving = app, serving
        self._posted = {route.path: route for route in routes if route.methods == {"POST"}}
        self._waiting: dict[tuple[Model, int], list[_Question]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = None
        if scope["type"] == "http" and (
            query := _QUERY.fullmatch(scope["query_string"].decode("latin-1").replace("%40", "@"))
        ):
            verb, slash, word = scope["path"][1:].partition("/")
            if scope["method"] == "GET" and slash and (verb == "neighbors" or (verb == "vector" and not query["k"])):
                scope["wordkin.route"] = f"/{verb}/{{word}}"
                with suppress(WordkinError, OSError):  # the route will raise it again, where it is handled
                    response = await self._lookup(verb, word, query["model"], int(query["k"] or 10))
            elif scope["method"] == "POST" and scope["path"] in self._posted and not query["k"]:
                scope["wordkin.route"] = scope["path"]
                receive = _replaying(message := await receive(), receive)
                response = await self._post(scope, message, query["model"])
        await (response or self._app)(scope, receive, send)

    async def _post(self, scope: Scope, message: Message, ref: str | None) -> Response | None:
        endpoint = self._posted[scope["path"]].endpoint
        try:
            given = orjson.loads(b"" if message.get("more_body") else message["body"])
            body = endpoint.__annotations__["body"].model_validate(given)
        except (ValueError, LookupError):
            return None
        try:
            if scope["path"] == "/analogy" and _is_plain(body):
                model = await self._serving.get(body.model or ref)
                if response := await self._search(model, [body.a, body.b, body.c], body.k):
                    return response
            return await endpoint(Request(scope), body, ref)
        except (WordkinError, OSError, MemoryError) as error:
            return from_error(error, scope["path"])

    async def _lookup(self, verb: str, word: str, ref: str | None, k: int) -> Response | None:
        model = await self._serving.get(ref)
        if verb == "vector":
            return reply(answers.vector(model, word)) if word in model else None
        return await self._search(model, [word] * 3, k)  # a is to a as a is to its neighbours

    async def _search(self, model: Model, words: list[str], k: int) -> Response | None:
        rows = [row for row in map(model.lexicon.row, words) if row is not None]
        if len(rows) < 3 or not is_quick_to_scan(model):
            return None
        loop, batch = asyncio.get_running_loop(), self._waiting.setdefault((model, k), [])
        if not batch:  # it runs once the requests that have already arrived have joined, so no one waits for a timer
            loop.call_soon(self._answer, model, k, batch)
        batch.append((rows, found := loop.create_future()))
        if len(batch) == _TOGETHER:
            del self._waiting[model, k]
        return reply(answers.ranked(model, (), await found))

    def _answer(self, model: Model, k: int, batch: list[_Question]) -> None:
        if self._waiting.get((model, k)) is batch:
            del self._waiting[model, k]
        try:
            ranked = model.index.analogies(np.array([rows for rows, _ in batch]), k, Among(len(model)))
            for (_, found), one in zip(batch, ranked, strict=True):
                if not found.done():
                    found.set_result(model.scored(one))
        except Exception as error:
            for _, found in batch:
                if not found.done():
                    found.set_exception(error)


def _is_plain(body: Any) -> bool:
    """Whether an analogy can share a pass with others."""
    given = body.model_fields_set - {"k", "model"}
    return given == {"a", "b", "c"} and body.k <= 100 and None not in (body.a, body.b, body.c)


def _replaying(first: Message, receive: Receive) -> Receive:
    held = [first]

    async def replay() -> Message:
        return held.pop() if held else await receive()

    return replay
