"""How a caller such as a server keeps control of work: it can refuse any that is slow, and stop any that is unwanted."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from wordkin.errors import Unavailable

Result = TypeVar("Result")
must_be_quick = ContextVar("must_be_quick", default=False)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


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
