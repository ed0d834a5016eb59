"""Errors that a user can act on. Each message says what was wrong, where, and what to do."""

import errno
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from typing_extensions import TypedDict

Action = Literal["promote", "build_index", "load_catalogue", "allow_unknown_texts", "replace_demo"]


class Advice(TypedDict):
    """A next step. Each interface has its own way to take it, and so its own words for it."""

    action: Action
    model: str


Wording = Mapping[Action, str]  # templates of {model}, and of its {name} and its {number}
IN_PYTHON: Wording = {
    "promote": "To make {model} live, call `promote()` on that version.",
    "build_index": "`build_index()` builds it.",
    "load_catalogue": "Load one with `set_items`.",
    "allow_unknown_texts": 'With `unknown="zero"`, they get zeros.',
}


def worded(message: str, advice: Advice | None, wording: Wording) -> str:
    """`message`, and then the advice if this interface has a way to take it."""
    if not advice or advice["action"] not in wording:
        return message
    name, _, number = advice["model"].partition("@")
    return f"{message} {wording[advice['action']].format(model=advice['model'], name=name, number=number)}"


class WordkinError(Exception):
    """`message` holds in every interface. `option` names the one that is at fault, or that would mend it."""

    code = "failed"

    def __init__(self, message: str = "", *, option: str | None = None, advice: Advice | None = None) -> None:
        super().__init__(message)
        self.message, self.option, self.advice = message, option, advice

    def __str__(self) -> str:
        return worded(self.message, self.advice, IN_PYTHON)


class BadInput(WordkinError, ValueError):
    code = "bad_input"


class TooLarge(BadInput):
    code = "too_large"


class UnknownColumns(BadInput):
    """A table lacks a column that was named, or none was named and it has several."""

    def __init__(self, message: str, columns: Sequence[str] = (), **facts: Any) -> None:
        super().__init__(message, **facts)
        self.columns = list(columns)


class NoKnownWords(BadInput):
    """Some texts have no word that the model knows, and so no embedding. `texts` are their places in the batch."""

    def __init__(self, message: str, texts: Sequence[int] = (), **facts: Any) -> None:
        super().__init__(message, **facts)
        self.texts = list(texts)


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
        super().__init__(" ".join(_explain(model, entry) for entry in unknown[:10]))
        self.model, self.unknown, self.args = model, unknown, (model, unknown)


def _explain(model: str, entry: Unknown) -> str:
    if entry["reason"] == "stop_word":
        return f"{entry['word']!r} is a stop word of {model}."
    close = f" Close spellings: {', '.join(entry['suggestions'])}." if entry["suggestions"] else ""
    return f"{entry['word']!r} is not in the vocabulary of {model}.{close}"


def as_document(error: WordkinError) -> dict[str, Any]:
    """Its code and its facts, for a program or for another process, which calls `from_document`."""
    return {"code": error.code, **{name: fact for name, fact in vars(error).items() if fact is not None}}


def from_document(document: Mapping[str, Any]) -> WordkinError:
    message, facts = document["message"], {name: document.get(name) for name in ("option", "advice")}
    if "unknown" in document:
        return UnknownWords(document["model"], document["unknown"])
    if "texts" in document:
        return NoKnownWords(message, document["texts"], **facts)
    if "columns" in document:
        return UnknownColumns(message, document["columns"], **facts)
    plain = BadInput, TooLarge, NotFound, Conflict, Refused, Busy, Unavailable, Damaged, DiskFull
    kinds = {kind.code: kind for kind in plain} | {"unauthorized": Refused, "forbidden": Refused}
    return kinds.get(document["code"], WordkinError)(message, **facts)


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
