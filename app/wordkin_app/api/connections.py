"""When the server closes a connection on which it is answering nothing."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# Seconds. Whoever reuses a connection must be the one to drop it, or a request can cross the server's closing of it.
# Proxies and clients keep theirs for one or two minutes, and some load balancers for ten.
KEEP_ALIVE = 620


class TimedProtocol(HttpToolsProtocol):
    """Uvicorn times only the silence after an answer. It waits for ever for a first request, or once a byte has come."""

    def __init__(self, *, header_timeout: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._header_timeout = header_timeout
        self._header_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_header_timer()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle and self.cycle.response_complete:
            self._time_what_follows_an_answer()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self.cycle.response_complete and self.scope is not self.cycle.scope:  # half of a pipelined request
            self._start_header_timer()

    def on_headers_complete(self) -> None:
        self._stop_header_timer()
        super().on_headers_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_header_timer()
        super().connection_lost(exc)

    def _time_what_follows_an_answer(self) -> None:
        if self.scope is not self.cycle.scope:  # the next request has begun
            self._start_header_timer()
        else:  # a blank line, or more of a body that was refused
            self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.transport.close)

    def _start_header_timer(self) -> None:
        """Further bytes don't put it off."""
        if self._header_timer is None:
            self._header_timer = self.loop.call_later(self._header_timeout, self.transport.close)

    def _stop_header_timer(self) -> None:
        if self._header_timer is not None:
            self._header_timer.cancel()
            self._header_timer = None
