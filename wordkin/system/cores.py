"""How many threads to use, a pool of them, and how a caller keeps control of long work."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent import futures  # its pools load at their first use
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, NamedTuple, TypeVar

from wordkin.errors import Unavailable
from wordkin.system.limits import cpu_quota

Item = TypeVar("Item")
Result = TypeVar("Result")


class Control(NamedTuple):
    stop: threading.Event  # once it is set, the work ends at its next check
    threads: Callable[[], int]  # that it may use now


_control: ContextVar[Control | None] = ContextVar("control", default=None)


def under_control(control: Control, work: Callable[[], Result]) -> Result:
    token = _control.set(control)
    try:
        return work()
    finally:
        _control.reset(token)


def check_stop() -> None:
    """Call between the steps of long work."""
    if (control := _control.get()) and control.stop.is_set():
        raise Unavailable("The work was stopped, because no one is waiting for it.")


@cache
def cores() -> int:
    """`WORDKIN_THREADS`, or the cores that this process may run on, within its container's quota."""
    if (asked := os.environ.get("WORDKIN_THREADS", "")).isdigit():
        return max(1, int(asked))
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, math.ceil(min(allowed, cpu_quota())))


@cache
def _pool(process: int, priority: int) -> Any:
    """Threads don't survive a fork, and each has the priority of the thread that started it."""
    return futures.ThreadPoolExecutor(cores())


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """For work that releases the GIL. The caller works too, so it never waits behind another caller's items."""
    todo: deque[tuple[int, Item]] = deque(enumerate(items))
    results: list[Any] = [None] * len(todo)

    def take_items() -> None:
        try:
            while True:
                try:
                    at, item = todo.popleft()
                except IndexError:
                    return
                check_stop()
                results[at] = work(item)
        finally:
            todo.clear()  # after a failure, the others stop too

    wanted = min(control.threads() if (control := _control.get()) else cores(), len(todo)) - 1
    helpers = [_pool(os.getpid(), os.nice(0)).submit(copy_context().run, take_items) for _ in range(wanted)]
    try:
        take_items()
    finally:
        failures = [helper.exception() for helper in helpers if not helper.cancel()]
    for failure in filter(None, failures):
        raise failure
    return results


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int = 1
) -> Iterable[Result]:
    """As `map`, on threads, taking only a few items ahead of the consumer so that memory stays bounded."""
    with futures.ThreadPoolExecutor(threads) as pool:
        pending: deque[futures.Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= threads + ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
