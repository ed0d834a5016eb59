"""Lets a caller that must not be held up, such as an event loop, try some work and learn that it would be slow."""

from contextvars import ContextVar

must_be_quick = ContextVar("must_be_quick", default=False)


class TooSlow(Exception):
    """Ask again from a thread that may wait."""


def slow_work() -> None:
    """Call before work that may take more than about a millisecond."""
    if must_be_quick.get():
        raise TooSlow
