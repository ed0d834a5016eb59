"""A short cut for the three busiest routes, on which FastAPI's own work would cost more than the answer's.

It takes only requests that are plainly valid, for words that are known, and passes every other on to the route.
Searches that arrive together share one pass over the vectors.
"""

import asyncio
import re
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.serving import Serving
from wordkin import answers
from wordkin.errors import WordkinError
from wordkin.model import Model, Scored
from wordkin.search.index import Among

_QUERY = re.compile(r"(?:(?:k=(?P<k>[1-9]\d?|100)|model=(?P<model>[\w.@-]+))(?:&|$))*", re.ASCII)
_QUICK = 1 << 24  # numbers in a model that is searched in place; a larger one would hold up other requests
_TOGETHER = 64
_Question = tuple[list[int], "asyncio.Future[list[Scored]]"]


class Express:
    def __init__(self, app: ASGIApp, serving: Serving) -> None:
        self._app, self._serving = app, serving
        self._waiting: dict[tuple[Model, int], list[_Question]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        document = None
        if scope["type"] == "http" and (
            query := _QUERY.fullmatch(scope["query_string"].decode("latin-1").replace("%40", "@"))
        ):
            verb, slash, word = scope["path"][1:].partition("/")
            if scope["method"] == "GET" and slash and verb in ("vector", "neighbors"):
                with suppress(WordkinError, OSError):  # the route will raise it again, where it is handled
                    document = await self._lookup(verb, word, query["model"], int(query["k"] or 10))
            elif scope["method"] == "POST" and scope["path"] == "/analogy":
                receive = _replaying(message := await receive(), receive)
                with suppress(WordkinError, OSError):
                    document = await self._analogy(message, query["model"])
        if document is None:
            return await self._app(scope, receive, send)
        scope["wordkin.route"] = f"/{verb}/{{word}}" if slash else "/analogy"
        body = answers.dumps(document)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    async def _lookup(self, verb: str, word: str, ref: str | None, k: int) -> Any:
        model = await self._serving.get(ref)
        if verb == "vector":
            return answers.vector(model, word) if word in model else None
        return await self._search(model, [word] * 3, k)  # a is to a as a is to its neighbours

    async def _analogy(self, message: Message, ref: str | None) -> Any:
        try:
            body = orjson.loads(b"" if message.get("more_body") else message["body"])
            words, k, ref = [body.pop(name) for name in "abc"], body.pop("k", 10), body.pop("model", ref)
        except (ValueError, LookupError, TypeError, AttributeError):
            return None
        if body or type(k) is not int or not 1 <= k <= 100 or not (ref is None or (type(ref) is str and ref)):
            return None
        return await self._search(await self._serving.get(ref), words, k)

    async def _search(self, model: Model, words: list[str], k: int) -> answers.RankedAnswer | None:
        rows = [row for row in map(model.lexicon.row, words) if row is not None]
        if len(rows) < 3 or model.matrix.size > _QUICK:
            return None
        loop, batch = asyncio.get_running_loop(), self._waiting.setdefault((model, k), [])
        if not batch:  # it runs once the requests that have already arrived have joined, so no one waits for a timer
            loop.call_soon(self._answer, model, k, batch)
        batch.append((rows, found := loop.create_future()))
        if len(batch) == _TOGETHER:
            del self._waiting[model, k]
        return answers.ranked(model, (), await found)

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


def _replaying(first: Message, receive: Receive) -> Receive:
    held = [first]

    async def replay() -> Message:
        return held.pop() if held else await receive()

    return replay
