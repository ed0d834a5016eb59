"""Turns the tokens that have been trained into reports of progress."""

import time
from collections.abc import Callable

from wordkin.store.trainer_process import Progress

Report = Callable[[Progress], None]
_SHORTEST = 0.05  # seconds, over which a speed means anything


class ProgressMeter:
    def __init__(self, report: Report, losses: list[float], *, epochs: int, tokens: int, ranks: int) -> None:
        """`losses` is the run's own list, which grows by one after each epoch. `tokens` are this rank's."""
        self._report, self._losses, self._epochs, self._ranks = report, losses, epochs, ranks
        self._done, self._total = len(losses) * tokens, epochs * tokens
        self._first: tuple[float, int] | None = None

    def add(self, tokens: int) -> None:
        self._done += tokens
        if self._first is None:  # the first shard may have waited for the compiler, so it isn't timed
            self._first = time.monotonic(), self._done
        began, before = self._first
        if (seconds := time.monotonic() - began) > _SHORTEST and self._done > before:
            speed = (self._done - before) / seconds
            self._report(
                Progress(
                    stage="training",
                    fraction=self._done / self._total,
                    epoch=len(self._losses) + 1,
                    epochs=self._epochs,
                    words_per_second=int(speed * self._ranks),
                    seconds_left=round((self._total - self._done) / speed, 1),
                    loss=self._losses,
                )
            )
