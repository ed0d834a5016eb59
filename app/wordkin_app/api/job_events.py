"""Follows jobs for event streams. However many streams there are, the queue is asked once each turn."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress

from wordkin.errors import WordkinError
from wordkin.queries.answers import dumps
from wordkin_app.api.lanes import Lane
from wordkin_app.jobs.queue import Job, Jobs

_TURN, _KEEP_ALIVE = 0.2, 15  # seconds


class JobEvents:
    def __init__(self, jobs: Jobs, lane: Lane) -> None:
        self._jobs, self._lane = jobs, lane
        self._streams: Counter[str] = Counter()
        self._latest: dict[str, Job] = {}
        self._changed: dict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._polling: asyncio.Task[None] | None = None
        self._is_closed = False

    async def stream(self, job: Job) -> AsyncIterator[bytes]:
        """The job each time that it changes, until it ends or the server stops."""
        id, sent = job["id"], None
        self._streams[id] += 1
        self._latest[id] = job
        if not self._polling or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            while not self._is_closed:
                now, changed = self._latest[id], self._changed[id]
                yield b":\n\n" if now == sent else b"data: %s\n\n" % dumps(sent := now)
                if now["state"] not in ("queued", "running"):
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(_KEEP_ALIVE):
                        await changed.wait()
        finally:
            self._streams -= Counter([id])
            if id not in self._streams:
                del self._latest[id]
                self._changed.pop(id, None)

    async def _poll(self) -> None:
        seen: dict[str, Job] = {}
        while self._streams:
            await asyncio.sleep(_TURN)
            with suppress(WordkinError):  # the streams wait until the queue is back
                ids = list(self._streams)
                found = {job["id"]: job for job in await self._lane.run(lambda: self._jobs.some(ids))}  # noqa: B023
                for id, job in found.items():
                    if id in self._streams and (job != seen.get(id) or job != self._latest[id]):
                        self._latest[id] = job
                        self._changed.pop(id, asyncio.Event()).set()
                seen = found

    def close(self) -> None:
        """Uvicorn lets open requests finish when it is told to stop. Streams never would, unless they hear too."""
        self._is_closed = True
        for changed in self._changed.values():
            changed.set()
