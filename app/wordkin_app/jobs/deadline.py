"""Gives up on a database that accepts connections and never answers. No timeout of its driver covers that."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from wordkin.errors import Unavailable

Result = TypeVar("Result")
_SECONDS = 3
_MOST_STUCK = 32  # calls, each of which keeps a thread and a connection until the database answers or drops it


class Deadline:
    """Each call runs on a thread of its own, which is left behind if it takes too long."""

    def __init__(self) -> None:
        self._under_way: dict[Future[Any], float] = {}  # with each one's start
        self._last_answer = 0.0

    def call(self, work: Callable[[], Result]) -> Result:
        now, starts = time.monotonic(), list(self._under_way.values())
        stuck = sum(now - start >= _SECONDS for start in starts)
        # While calls are stuck, only one at a time tries again, and the others are refused at once.
        if stuck >= _MOST_STUCK or (stuck and self._last_answer < now - _SECONDS and len(starts) > stuck):
            raise self._silent()
        result: Future[Result] = Future()
        self._under_way[result] = now
        threading.Thread(target=self._run, args=(work, result), daemon=True).start()
        try:
            return result.result(_SECONDS if not stuck else 1)
        except TimeoutError:
            raise self._silent() from None

    def _run(self, work: Callable[[], Result], result: "Future[Result]") -> None:
        try:
            result.set_result(work())
            self._last_answer = time.monotonic()
        except BaseException as error:
            result.set_exception(error)
        finally:
            del self._under_way[result]

    def _silent(self) -> Unavailable:
        return Unavailable(
            f"The job queue's PostgreSQL database can't be used: it has not answered for {_SECONDS} seconds."
        )
