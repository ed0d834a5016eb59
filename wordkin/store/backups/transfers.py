"""Long copies run beside a server's rounds, so that a large version doesn't hold up a rollback or a change of stock."""

import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager


class Pending(Exception):
    """A copy is under way, so what needs it waits for a later round."""


class Transfers:
    def __init__(self, patience: float | None = 0.3) -> None:
        """`patience` is the seconds to wait for a copy that has just started. With None, it runs on this thread."""
        self._patience = patience
        self._started: dict[Hashable, Future[None]] = {}
        self.has_deferred = False  # its owner clears this as a round begins

    @contextmanager
    def deferring(self) -> Iterator[None]:
        """Leaves the rest of the block to a later round, if it needs a copy that is still under way."""
        try:
            yield
        except Pending:
            self.has_deferred = True

    @property
    def is_idle(self) -> bool:
        return all(outcome.done() for outcome in self._started.values())

    def is_running(self, key: Hashable) -> bool:
        return key in self._started and not self._started[key].done()

    def finish(self, key: Hashable, work: Callable[[], None]) -> None:
        """Returns once `work` is done, or raises Pending. One runs at a time for each key."""
        if self._patience is None:
            return work()
        if self.is_running(key):
            raise Pending
        if earlier := self._started.pop(key, None):
            earlier.result()  # which raises if it failed after its round had ended
        outcome = self._started[key] = Future()
        threading.Thread(target=_run, args=(work, outcome), daemon=True).start()  # a pool would delay the exit
        if not wait([outcome], self._patience).done:
            raise Pending
        return self._started.pop(key).result()


def _run(work: Callable[[], None], outcome: Future[None]) -> None:
    try:
        work()
        outcome.set_result(None)
    except BaseException as error:
        outcome.set_exception(error)
