"""Reads a request's body, within limits on its size, its pace, and the memory that parsing it would take."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

from wordkin.errors import BadInput, Busy, TooLarge
from wordkin.system.disk import replacing
from wordkin.system.limits import size

SMALL_BODY = 1 << 16  # bytes, which are parsed in well under a millisecond
_BODIES_HELD = 8  # of the largest size, that a process has in memory at once
_SLOWEST = 1000  # bytes a second; a client can't keep its place for ever by sending a byte now and then
_MOST_VALUES, _BYTES_A_VALUE, _LIST_WEIGHT = 500_000, 4, 3
_PIECE = 1 << 20


class Body:
    """A request's `receive`. A body that says that it is too long is refused at once, and any other when it proves so."""

    held = 0  # bytes of large JSON bodies, in this process

    def __init__(self, receive: Receive, *, declared: int, setting: str, limit: int, timeout: float) -> None:
        self._receive, self._setting, self._limit, self._timeout = receive, setting, limit, timeout
        self._patience, self._received, self._counted, self._is_whole = timeout, 0, 0, False
        self._check(declared)

    def _check(self, count: int) -> None:
        if count > self._limit:
            raise TooLarge(
                f"The body is over {size(self._limit)}, the limit that WORDKIN_{self._setting.upper()} sets."
            )

    async def __call__(self) -> Message:
        if self._is_whole:
            return await self._receive()
        loop = asyncio.get_running_loop()
        began = loop.time()
        try:
            async with asyncio.timeout(self._patience):
                message = await self._receive()
        except TimeoutError:
            detail = f"The body stalled for {self._timeout:g} seconds, the limit that WORDKIN_BODY_TIMEOUT sets"
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        count, self._is_whole = len(message.get("body", b"")), not message.get("more_body")
        self._patience = min(self._timeout, self._patience - (loop.time() - began) + count / _SLOWEST)
        self._received += count
        self._check(self._received)
        if self._setting == "max_body" and self._received > SMALL_BODY:
            Body.held, self._counted = Body.held + count, self._counted + count
            if Body.held > _BODIES_HELD * self._limit:
                raise Busy(f"The server holds {size(Body.held)} of large bodies, which is its limit. Try again later.")
        return message

    def release(self) -> None:
        Body.held -= self._counted


def parse_json(text: bytes | str, what: str = "The body", *, is_corpus: bool = False) -> Any:
    """orjson is quick, and refuses what is not JSON: NaN, and halves of surrogate pairs."""
    if isinstance(text, bytes) and len(text) > _MOST_VALUES // (1 + _LIST_WEIGHT):
        _check_density(text, string_weight=0 if is_corpus else 1)
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise BadInput(f"{what} is not valid JSON: {error.msg}.") from None


def _check_density(text: bytes, string_weight: int) -> None:
    """A value takes tens of bytes once it is parsed, so a body of very short ones would take many times its size."""
    most, values, in_string = max(_MOST_VALUES, len(text) // _BYTES_A_VALUE), 0, False
    plain = np.frombuffer(text.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    for start in range(0, len(plain), _PIECE):
        piece = plain[start : start + _PIECE]
        inside = np.logical_xor.accumulate(quotes := piece == ord('"')) ^ in_string
        values += string_weight * int(np.count_nonzero(quotes)) // 2
        marks, in_string = piece * ~inside, bool(inside[-1])
        values += sum(
            weight * int(np.count_nonzero(marks == mark))
            for mark, weight in zip(b",:[{", (1, 1, _LIST_WEIGHT, _LIST_WEIGHT), strict=True)
        )
        if values > most:
            raise TooLarge(
                f"The body has too many values. The limit is {_MOST_VALUES:,}, or one for every {_BYTES_A_VALUE} of its "
                "bytes if that is more, where a list counts four times and a query's string twice. Split it."
            )


def save_body(request: Request, path: Path, *, sync: bool) -> None:
    """From a route's thread. The body streams to disk, and `path` appears only when it is whole.

    A file that is only read once and removed needs no `sync`.
    """
    chunks = request.stream()

    async def next_chunks() -> list[bytes]:
        """Several at a time, as each trip to the event loop costs more than a chunk's write."""
        found: list[bytes] = []
        while sum(map(len, found)) < _PIECE and (chunk := await anext(chunks, b"")):
            found.append(chunk)
        return found

    def body() -> Iterator[bytes]:
        while found := asyncio.run_coroutine_threadsafe(next_chunks(), request.scope["wordkin.loop"]).result():
            yield from found

    with replacing(path, sync=sync) as file:
        file.writelines(body())
