"""A file by which a server tells the jobs on its machine that queries are coming in, so that they leave it a core."""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path

from wordkin.store.registry import Store
from wordkin.system.processes import QUERY_MARK

_TOUCH_EVERY = 1  # seconds


class QueryMark:
    def __init__(self, store: Store) -> None:
        self._path = store.root / ".work" / "queries" / _machine()
        self._next_touch = 0.0

    def show_to_jobs(self) -> None:
        """For a worker, whose training processes inherit its environment."""
        self._path.parent.mkdir(exist_ok=True)
        self._path.touch()
        os.utime(self._path, (0, 0))
        os.environ[QUERY_MARK] = str(self._path.absolute())

    def note_query(self) -> None:
        """From the event loop, which must not wait for a store that is on a network."""
        if (now := time.monotonic()) >= self._next_touch:
            self._next_touch = now + _TOUCH_EVERY
            asyncio.get_running_loop().run_in_executor(None, self._touch)

    def _touch(self) -> None:
        with suppress(OSError):  # there is no file unless this machine has a worker
            os.utime(self._path, (time.time(), time.time()))  # by our own clock, and not a file server's


def _machine() -> str:
    """Containers that share cores have different host names, and the same boot id."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return "unknown"
