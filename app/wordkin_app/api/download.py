"""Sends a large file that is made as it goes."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress

from starlette.responses import StreamingResponse
from starlette.types import Send

_PIECE = 1 << 20  # bytes


class Download(StreamingResponse):
    """A client that doesn't take the next megabyte within `timeout` is cut off, so that it can't hold a place for ever."""

    def __init__(self, pieces: AsyncGenerator[bytes, None], *, headers: Mapping[str, str], timeout: float) -> None:
        super().__init__(pieces, headers=headers, media_type="application/octet-stream")
        self._pieces, self._timeout = pieces, timeout

    async def stream_response(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        with suppress(
            TimeoutError
        ):  # the server then drops the connection, so the client can tell that the file is cut
            async with aclosing(self._pieces) as pieces:
                async for piece in pieces:
                    for start in range(0, len(piece), _PIECE):
                        async with asyncio.timeout(self._timeout):
                            await send(
                                {"type": "http.response.body", "body": piece[start : start + _PIECE], "more_body": True}
                            )
                await send({"type": "http.response.body"})
