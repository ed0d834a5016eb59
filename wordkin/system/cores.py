"""How many threads to use, and a pool of them."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent import futures  # its pools load at their first use
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def cores() -> int:
    """`WORDKIN_THREADS`, or the cores that this process may run on."""
    if (asked := os.environ.get("WORDKIN_THREADS", "")).isdigit():
        return max(1, int(asked))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> Any:
    return futures.ThreadPoolExecutor(cores())


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """For work that releases the GIL, and that doesn't itself call this."""
    todo = list(items)
    if len(todo) < 2 or cores() == 1:
        return [work(item) for item in todo]
    return list(_pool(os.getpid()).map(work, todo))  # threads don't survive a fork, so each process has its own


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
