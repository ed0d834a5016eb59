"""Errors that a user can act on. Each message says what was wrong, where, and what to do."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from typing_extensions import TypedDict


class WordkinError(Exception):
    code = "failed"


class BadInput(WordkinError, ValueError):
    code = "bad_input"


class TooLarge(BadInput):
    code = "too_large"


class UnknownColumns(BadInput):
    """A table lacks a column that was named, or none was named and it has several."""

    def __init__(self, message: str, columns: list[str]) -> None:
        super().__init__(message, columns)
        self.message, self.columns = message, columns

    def __str__(self) -> str:
        return self.message


class NoKnownWords(BadInput):
    """Some texts have no word that the model knows, and so no embedding. `texts` are their places in the batch."""

    def __init__(self, message: str, texts: list[int]) -> None:
        super().__init__(message, texts)
        self.message, self.texts = message, texts

    def __str__(self) -> str:
        return self.message


class NotFound(WordkinError, LookupError):
    code = "not_found"


class Conflict(WordkinError):
    """The request is sound, but the model or the store is not in a state to meet it."""

    code = "conflict"


class Refused(WordkinError):
    """A server wants a key, or another one."""

    code = "refused"


class Busy(WordkinError):
    code = "busy"


class Unavailable(WordkinError):
    code = "unavailable"


class Damaged(Unavailable):
    code = "damaged"


class DiskFull(WordkinError):
    code = "disk_full"


class Killed(WordkinError):
    """The training process died without a word. Its checkpoint is still there."""

    code = "killed"


class Unknown(TypedDict):
    word: str
    reason: Literal["stop_word", "not_in_vocabulary"]
    suggestions: list[str]


class UnknownWords(NotFound, KeyError):
    code = "unknown_words"

    def __init__(self, model: str, unknown: list[Unknown]) -> None:
        super().__init__(model, unknown)
        self.model, self.unknown = model, unknown

    def __str__(self) -> str:
        return " ".join(map(self._explain, self.unknown[:10]))

    def _explain(self, entry: Unknown) -> str:
        if entry["reason"] == "stop_word":
            return f"{entry['word']!r} is a stop word of {self.model}."
        close = f" Close spellings: {', '.join(entry['suggestions'])}." if entry["suggestions"] else ""
        return f"{entry['word']!r} is not in the vocabulary of {self.model}.{close}"


def details(error: Exception) -> dict[str, Any]:
    """What a program can use of an error, beside its code and its message."""
    if isinstance(error, UnknownWords):
        return {"model": error.model, "unknown": error.unknown}
    if isinstance(error, NoKnownWords):
        return {"texts": error.texts}
    return {"columns": error.columns} if isinstance(error, UnknownColumns) else {}


def as_document(error: WordkinError) -> dict[str, Any]:
    """For another process, which calls `from_document`."""
    return {"code": error.code, "message": str(error), **details(error)}


def from_document(document: dict[str, Any]) -> WordkinError:
    code, message = document["code"], document["message"]
    if "unknown" in document:
        return UnknownWords(document["model"], document["unknown"])
    if "texts" in document:
        return NoKnownWords(message, document["texts"])
    if "columns" in document:
        return UnknownColumns(message, document["columns"])
    kinds = {kind.code: kind for kind in (BadInput, TooLarge, NotFound, Conflict, Busy, Unavailable, Damaged, DiskFull)}
    return (kinds | {"unauthorized": Refused, "forbidden": Refused}).get(code, WordkinError)(message)


def from_system(error: Exception) -> WordkinError:
    """The operating system's refusal, as an error that names the cause."""
    if not isinstance(error, OSError):
        return WordkinError("Out of memory. Use a smaller vocabulary or a lower dim.")
    where = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return DiskFull(f"The disk is full{where}: {error.strerror}. Free some space and try again.")
    if error.errno == errno.EROFS:
        return Conflict(f"The volume is read-only{where}, so nothing on it can be changed.")
    return WordkinError(f"{error.strerror or error}{where}.")


@contextmanager
def system_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the reader has gone, so there is no one to tell
        raise
    except (OSError, MemoryError) as error:
        raise from_system(error) from error
