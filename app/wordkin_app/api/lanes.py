"""Where work runs that is too slow for the event loop. Each kind has threads of its own, so none can starve another."""

import asyncio
import os
import sys
import threading
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from fastapi import Request
from starlette.requests import ClientDisconnect

from wordkin.errors import Busy
from wordkin.system.cores import Control, cores, under_control

Result = TypeVar("Result")
LaneName = Literal["queries", "heavy", "store", "jobs", "uploads", "exports"]
_last_small_answer = 0.0


def note_small_answer() -> None:
    global _last_small_answer
    _last_small_answer = time.monotonic()


def _cores_to_spare() -> int:
    """One less while small queries are coming in. A waking thread can wait milliseconds for a core, whatever its priority."""
    return cores() - (time.monotonic() - _last_small_answer < 1)


def _give_way() -> None:
    """From now on this thread has a low priority, though not so low that it could be starved while it holds the GIL."""
    if sys.platform == "linux":  # elsewhere it would be the whole process's
        os.nice(10)


class Lane:
    """For the event loop alone. It holds `capacity` requests, of which `threads` run and the rest wait."""

    def __init__(self, what: str, *, threads: int, capacity: int, gives_way: bool = False) -> None:
        self._what, self._capacity, self._held = what, capacity, 0
        self._threads = ThreadPoolExecutor(threads, initializer=_give_way if gives_way else None)
        self._cores = _cores_to_spare if gives_way else cores

    def _admit(self) -> None:
        if self._held >= self._capacity:
            raise Busy(f"The server has {self._capacity} {self._what} in hand, which is its limit. Try again later.")

    @contextmanager
    def _place(self) -> Iterator[None]:
        self._held += 1
        try:
            yield
        finally:
            self._held -= 1

    async def run(self, work: Callable[[], Result]) -> Result:
        """If this is cancelled, work that waits is dropped, and work that runs stops at its next check."""
        self._admit()
        with self._place():
            return await self._on_thread(work)

    async def _on_thread(self, work: Callable[[], Result]) -> Result:
        stop = threading.Event()
        try:
            return await asyncio.wrap_future(self._threads.submit(under_control, Control(stop, self._cores), work))
        finally:
            stop.set()

    def stream(self, pieces: Iterator[bytes]) -> AsyncGenerator[bytes, None]:
        """It is refused now or never, and keeps its place until its last piece has been sent."""

        async def each() -> AsyncGenerator[bytes, None]:
            with self._place():
                while (piece := await self._on_thread(lambda: next(pieces, None))) is not None:
                    yield piece

        self._admit()
        return each()


def new_lanes() -> dict[LaneName, Lane]:
    return {
        "queries": Lane("queries", threads=max(2, cores()), capacity=1000),
        # Each of these uses every core.
        "heavy": Lane("large requests", threads=max(1, cores() // 4), capacity=64, gives_way=True),
        "store": Lane("requests for the store", threads=8, capacity=500),
        "jobs": Lane("requests about jobs", threads=8, capacity=500),  # which may wait for a silent database
        "uploads": Lane("uploads", threads=32, capacity=32, gives_way=True),  # they mostly wait for their clients
        "exports": Lane("exports", threads=2, capacity=8, gives_way=True),
    }


async def while_connected(request: Request, work: Awaitable[Result]) -> Result:
    """Cancels `work` if the client goes away. Any body must have been read."""

    async def until_gone() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, watching = asyncio.ensure_future(work), asyncio.ensure_future(until_gone())
    try:
        await asyncio.wait([working, watching], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise watching.exception() or ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        watching.cancel()


@dataclass
class _Shared:
    task: "asyncio.Future[Any]"
    waiters: int = 0


class SharedWork:
    """Requests that want the same thing at once wait for one piece of work. It stops when they have all gone."""

    def __init__(self) -> None:
        self._running: dict[Hashable, _Shared] = {}

    async def join(self, key: Hashable, start: Callable[[], Awaitable[Result]]) -> Result:
        if key not in self._running:
            self._running[key] = _Shared(asyncio.ensure_future(start()))
        shared = self._running[key]
        shared.waiters += 1
        try:
            return await asyncio.shield(shared.task)
        finally:
            shared.waiters -= 1
            if not shared.waiters:
                del self._running[key]
                shared.task.cancel()
