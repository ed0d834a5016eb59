"""Requests to one server, whose problem documents come back as the library's own errors."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import httpx2
import numpy as np
import orjson

from wordkin.errors import BadInput, Unavailable, from_document

# Some proxies close a connection that has been idle for 5 seconds. A request that crosses the closing fails.
_LIMITS = httpx2.Limits(max_connections=100, max_keepalive_connections=20, keepalive_expiry=4)


def segment(key: str) -> str:
    """A key as one part of a path. A client would remove `.` and `..`, unless they are encoded too."""
    return quote(key, safe="@", errors="replace").replace(".", "%2E")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else list(value)


class Connection:
    """Threads can share it. It can be pickled, and each process then opens connections of its own."""

    def __init__(self, url: str, key: str | None, timeout: float | None) -> None:
        self.url, self._key, self._timeout = (url if "://" in url else f"http://{url}").rstrip("/"), key, timeout
        self._clients: dict[int, httpx2.Client] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.url, self._key, self._timeout)

    def close(self) -> None:
        if client := self._clients.pop(os.getpid(), None):
            client.close()

    @contextmanager
    def stream(
        self, method: str, path: str, *, body: Any = None, content: Any = None, **query: Any
    ) -> Iterator[httpx2.Response]:
        """`body` is sent as JSON, and `content` as it is. A parameter that is None is left out."""
        try:
            content = content if body is None else orjson.dumps(body, default=_plain, option=orjson.OPT_NON_STR_KEYS)
        except TypeError as error:
            raise BadInput(f"The request can't be sent as JSON: {error}.") from None
        asked = {name: value for name, value in query.items() if value is not None}
        try:
            with self._client.stream(method, path, params=asked, content=content) as response:
                if not response.is_success:
                    raise self._error(response)
                yield response
        except (httpx2.TransportError, httpx2.InvalidURL) as error:
            raise Unavailable(f"The server at {self.url} can't be reached: {error or type(error).__name__}.") from error

    def ask(self, method: str, path: str, **request: Any) -> Any:
        with self.stream(method, path, **request) as response:
            if response.status_code != 204 and "json" not in response.headers.get("content-type", ""):
                raise self._error(response)
            return orjson.loads(response.read() or b"null")

    @property
    def _client(self) -> httpx2.Client:
        if os.getpid() not in self._clients:  # a forked process must not share its parent's sockets
            headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
            timeout = httpx2.Timeout(self._timeout, connect=10)
            client = httpx2.Client(base_url=self.url, headers=headers, timeout=timeout, limits=_LIMITS)
            self._clients.setdefault(os.getpid(), client)
        return self._clients[os.getpid()]

    def _error(self, response: httpx2.Response) -> Exception:
        if response.headers.get("content-type") != "application/problem+json":
            return Unavailable(f"{self.url} answered {response.status_code}, and not as a Wordkin server does.")
        problem = orjson.loads(response.read())
        return from_document({"message": problem["detail"]} | problem)
