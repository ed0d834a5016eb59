"""How a caller such as a server keeps control of work: it can refuse any that is slow, and stop any that is unwanted."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from wordkin.errors import Unavailable

Result = TypeVar("Result")
must_be_quick = ContextVar("must_be_quick", default=False)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)
_thread = threading.local()
_last_small_answer = 0.0


class TooSlow(Exception):
    """Ask again from a thread that may wait."""


def slow_work() -> None:
    """Call before work that may take more than about a millisecond."""
    if must_be_quick.get():
        raise TooSlow


def stopping_on(stop: threading.Event, work: Callable[[], Result]) -> Result:
    token = _stop.set(stop)
    try:
        return work()
    finally:
        _stop.reset(token)


def check_stop() -> None:
    """Call between the steps of long work."""
    if (stop := _stop.get()) and stop.is_set():
        raise Unavailable("The work was stopped, because no one is waiting for it.")


def give_way() -> None:
    """From now on this thread has a low priority, though not so low that it could be starved while it holds the GIL."""
    _thread.gives_way = True
    if sys.platform == "linux":  # elsewhere it would be the whole process's
        os.nice(10)


def note_small_answer() -> None:
    global _last_small_answer
    _last_small_answer = time.monotonic()


def should_spare_a_core() -> bool:
    """While small queries are coming in. A waking thread can wait milliseconds for a core, whatever its priority."""
    return getattr(_thread, "gives_way", False) and time.monotonic() - _last_small_answer < 1
