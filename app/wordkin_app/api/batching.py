"""Plain searches that arrive together share one pass over the vectors."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from wordkin.queries.recommend import Recommended, recommend_for_rows
from wordkin.search.row_filter import RowFilter
from wordkin.version import Scored, Version

_LARGEST_BATCH = 64  # searches; a longer pass would hold up the event loop
_Pass = Callable[[list[list[int]]], list[Any]]  # from each search's rows to its answer


class _Search(NamedTuple):
    rows: list[int]
    answer: "asyncio.Future[Any]"


class SearchBatcher:
    """For the event loop alone, and for versions that are quick to scan."""

    def __init__(self) -> None:
        self._waiting: dict[Hashable, list[_Search]] = {}

    def analogy(self, version: Version, rows: list[int], k: int) -> "asyncio.Future[list[Scored]]":
        """`rows` are those of a, b and c. A word's neighbours are what it is to itself: its row three times."""

        def run(questions: list[list[int]]) -> list[list[Scored]]:
            return list(
                map(version.scored, version.index.analogies(np.array(questions), k, RowFilter(version.index.size)))
            )

        return self._join((version, k), rows, run)

    def recommend(self, version: Version, rows: list[int], k: int, repeats: bool) -> "asyncio.Future[Recommended]":
        def run(sessions: list[list[int]]) -> list[Recommended]:
            return recommend_for_rows(version, sessions, k, RowFilter(version.index.size), repeats=repeats)

        return self._join((version, k, repeats), rows, run)

    def _join(self, kind: Hashable, rows: list[int], run: _Pass) -> "asyncio.Future[Any]":
        loop, batch = asyncio.get_running_loop(), self._waiting.setdefault(kind, [])
        if not batch:  # it runs once the requests that have already arrived have joined, so no one waits for a timer
            loop.call_soon(self._answer, kind, batch, run)
        batch.append(search := _Search(rows, loop.create_future()))
        if len(batch) == _LARGEST_BATCH:
            del self._waiting[kind]
        return search.answer

    def _answer(self, kind: Hashable, batch: list[_Search], run: _Pass) -> None:
        if self._waiting.get(kind) is batch:
            del self._waiting[kind]
        try:
            for search, answer in zip(batch, run([search.rows for search in batch]), strict=True):
                if not search.answer.done():
                    search.answer.set_result(answer)
        except Exception as error:
            for search in batch:
                if not search.answer.done():
                    search.answer.set_exception(error)
