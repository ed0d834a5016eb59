"""Plain searches that arrive together share one pass over the vectors."""

import asyncio
from typing import NamedTuple

import numpy as np

from wordkin.search.index import RowFilter
from wordkin.versions.version import Scored, Version

_LARGEST_BATCH = 64  # searches; a longer pass would hold up the event loop


class _Search(NamedTuple):
    rows: list[int]
    answer: "asyncio.Future[list[Scored]]"


class SearchBatcher:
    """For the event loop alone, and for versions that are quick to scan."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[Version, int], list[_Search]] = {}

    def analogy(self, version: Version, rows: list[int], k: int) -> "asyncio.Future[list[Scored]]":
        """`rows` are those of a, b and c. A word's neighbours are what it is to itself: its row three times."""
        loop, batch = asyncio.get_running_loop(), self._waiting.setdefault((version, k), [])
        if not batch:  # it runs once the requests that have already arrived have joined, so no one waits for a timer
            loop.call_soon(self._answer, version, k, batch)
        batch.append(search := _Search(rows, loop.create_future()))
        if len(batch) == _LARGEST_BATCH:
            del self._waiting[version, k]
        return search.answer

    def _answer(self, version: Version, k: int, batch: list[_Search]) -> None:
        if self._waiting.get((version, k)) is batch:
            del self._waiting[version, k]
        try:
            found = version.index.analogies(np.array([search.rows for search in batch]), k, RowFilter(len(version)))
            for search, ranked in zip(batch, found, strict=True):
                if not search.answer.done():
                    search.answer.set_result(version.scored(ranked))
        except Exception as error:
            for search in batch:
                if not search.answer.done():
                    search.answer.set_exception(error)
