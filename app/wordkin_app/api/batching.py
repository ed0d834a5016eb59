"""Plain searches that arrive together share one pass over the vectors."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

_LARGEST_BATCH = 64  # searches; a longer pass would hold up the event loop
Question = TypeVar("Question")
Answer = TypeVar("Answer")
_Batch = list[tuple[Any, "asyncio.Future[Any]"]]


class SearchBatcher:
    """For the event loop alone, and for versions that are quick to scan."""

    def __init__(self) -> None:
        self._waiting: dict[Hashable, _Batch] = {}

    def join(
        self, kind: Hashable, question: Question, run: Callable[[list[Question]], Sequence[Answer]]
    ) -> "asyncio.Future[Answer]":
        """The questions of one `kind` are all answered by the first one's `run`."""
        loop, batch = asyncio.get_running_loop(), self._waiting.setdefault(kind, [])
        if not batch:  # it runs once the requests that have already arrived have joined, so no one waits for a timer
            loop.call_soon(self._answer, kind, batch, run)
        batch.append((question, answer := loop.create_future()))
        if len(batch) == _LARGEST_BATCH:
            del self._waiting[kind]
        return answer

    def _answer(self, kind: Hashable, batch: _Batch, run: Callable[[list[Any]], Sequence[Any]]) -> None:
        if self._waiting.get(kind) is batch:
            del self._waiting[kind]
        try:
            for (_, answer), found in zip(batch, run([question for question, _ in batch]), strict=True):
                if not answer.done():
                    answer.set_result(found)
        except Exception as error:
            for _, answer in batch:
                if not answer.done():
                    answer.set_exception(error)
