"""What every request passes through: an id, access, the size limit, the log and the metrics.

It is one plain ASGI layer, because each further layer would cost a noticeable part of a lookup.
"""

import os
import re
import traceback
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wordkin.errors import TooLarge
from wordkin.system.limits import size
from wordkin_app.api.access import Access
from wordkin_app.api.metrics import observe
from wordkin_app.api.problems import from_error, problem
from wordkin_app.logs import log
from wordkin_app.settings import Settings

_UPLOADS = re.compile(r"/corpora/[^/]+|/models/[^/]+/import")
_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_METHODS = {"GET", "POST", "PUT", "DELETE"}


class Front:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings, self._access = app, settings, Access(settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, headers, status = perf_counter(), dict(scope["headers"]), 0
        id = headers.get(b"x-request-id", b"")
        if not _REQUEST_ID.fullmatch(id):
            id = os.urandom(8).hex().encode()

        async def send_marked(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", id),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            if refusal := self._access.refusal(scope, headers):
                await refusal(scope, receive, send_marked)
            else:
                await self._app(
                    scope, receive if scope["method"] == "GET" else self._limited(scope, headers, receive), send_marked
                )
        except TooLarge as error:
            await from_error(error)(scope, receive, send_marked)
        except Exception as error:
            # Its message is left out, as it may quote the request.
            log(
                "request failed",
                "error",
                id=id.decode(),
                error=type(error).__name__,
                at=traceback.format_tb(error.__traceback__),
            )
            if not status:
                await problem(500, "internal", f"The server failed. Its log has request {id.decode()}.")(
                    scope, receive, send_marked
                )
        finally:
            route, seconds = (
                scope.get("wordkin.route") or getattr(scope.get("route"), "path_format", "other"),
                perf_counter() - began,
            )
            method = scope["method"] if scope["method"] in _METHODS else "other"
            observe(method, route, status, seconds)
            level = "debug" if route in ("/health", "/ready", "/metrics") else "info"
            log(
                "request", level, id=id.decode(), method=method, route=route, status=status, ms=round(1000 * seconds, 2)
            )

    def _limited(self, scope: Scope, headers: dict[bytes, bytes], receive: Receive) -> Receive:
        name = "max_upload" if _UPLOADS.fullmatch(scope["path"]) else "max_body"
        limit, received = getattr(self._settings, name), 0

        def check(count: int) -> None:
            if count > limit:
                raise TooLarge(f"The body is over {size(limit)}, the limit that WORDKIN_{name.upper()} sets.")

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            check(received := received + len(message.get("body", b"")))
            return message

        check(int(headers.get(b"content-length", 0)))
        if headers.get(b"content-type") != b"application/json":
            # Parsed bodies are all JSON, whatever `curl -d` calls them. `Access` deals with other sites' forms.
            scope["headers"] = [*{**headers, b"content-type": b"application/json"}.items()]
        return counting
