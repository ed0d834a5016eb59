"""What every request passes through: an id, errors as problem documents, the log and the metrics.

It is the app's only layer, because each further one would cost a noticeable part of a lookup.
"""

import os
import re
import traceback
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wordkin.errors import Advice, UnknownWords
from wordkin_app.api.lanes import note_small_answer
from wordkin_app.api.metrics import observe
from wordkin_app.api.problems import EXPECTED_ERRORS, from_error, problem
from wordkin_app.demo import DEMO
from wordkin_app.jobs.query_mark import QueryMark
from wordkin_app.logs import log
from wordkin_app.settings import Settings

_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_SMALL = 0.01  # seconds
_METHODS = {"GET", "POST", "PUT", "PATCH", "DELETE"}  # others share one label, so that the metrics stay bounded


class RequestMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._may_be_proxied = settings.needs_key
        self._has_demo = settings.demo
        self._query_mark = QueryMark(settings.store)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = perf_counter(), 0
        headers = scope["wordkin.headers"] = dict(scope["headers"])
        id = headers.get(b"x-request-id", b"")
        if not _REQUEST_ID.fullmatch(id):
            id = os.urandom(8).hex().encode()

        async def send_marked(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                marks = (b"x-request-id", id), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*message["headers"], *marks]
                if status != 200 and self._may_be_proxied:
                    _make_location_relative(message["headers"], scope["raw_path"])
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        except Exception as error:
            if self._has_demo and isinstance(error, UnknownWords) and error.model == f"{DEMO}@1":
                error.advice = Advice(action="replace_demo", model=error.model)
            if isinstance(error, EXPECTED_ERRORS) and not status:
                return await from_error(error, scope["path"])(scope, receive, send_marked)
            # Its message is left out, as it may quote the request.
            where = traceback.format_tb(error.__traceback__)
            log("request failed", "error", id=id.decode(), error=type(error).__name__, at=where)
            if not status:
                failure = problem(500, "internal", f"The server failed. Its log has request {id.decode()}.")
                await failure(scope, receive, send_marked)
        finally:
            _record(scope, id.decode(), status, seconds=perf_counter() - began)
            if status == 200 and "queries" in scope["route"].tags:
                self._query_mark.note_query()


def _make_location_relative(headers: list[tuple[bytes, bytes]], request_path: bytes) -> None:
    """A proxy may serve us under a path prefix without saying so. A relative `Location` is right under any prefix."""
    for at, (name, value) in enumerate(headers):
        if name == b"location" and value.startswith(b"/"):
            headers[at] = name, b"../" * (request_path.count(b"/") - 1) + value[1:]


def _record(scope: Scope, id: str, status: int, seconds: float) -> None:
    route = scope.get("route")
    pattern, method = route.path_format if route else "other", scope["method"]
    method = method if method in _METHODS else "other"
    observe(method, pattern, status, seconds)
    if seconds < _SMALL and status == 200 and route and not route.policy.quiet:
        note_small_answer()
    level = "debug" if route and route.policy.quiet else "info"
    log("request", level, id=id, method=method, route=pattern, status=status, ms=round(1000 * seconds, 2))
