"""Sends a large file that is made as it goes."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress

from starlette.responses import StreamingResponse
from starlette.types import Send

_MEGABYTE = 1 << 20


class Download(StreamingResponse):
    """A client that doesn't take the next megabyte within `timeout` is cut off, so that it can't hold a place for ever."""

    def __init__(self, pieces: AsyncGenerator[bytes, None], *, headers: Mapping[str, str], timeout: float) -> None:
        super().__init__(pieces, headers=headers, media_type="application/octet-stream")
        self._pieces, self._timeout = pieces, timeout

    async def stream_response(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        # An unfinished response makes the server drop the connection, so the client can tell that the file is cut.
        with suppress(TimeoutError):
            async with aclosing(self._pieces) as pieces:
                async for piece in pieces:
                    await self._send_piece(piece, send)
            await send({"type": "http.response.body"})

    async def _send_piece(self, piece: bytes, send: Send) -> None:
        for start in range(0, len(piece), _MEGABYTE):
            async with asyncio.timeout(self._timeout):
                await send({"type": "http.response.body", "body": piece[start : start + _MEGABYTE], "more_body": True})
