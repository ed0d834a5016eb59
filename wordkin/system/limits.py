"""Limits on input that hold through every interface. They lie above real use, and each refusal names its limit."""

import os

from wordkin.errors import BadInput, TooLarge
from wordkin.system import quotas

MAX_TOKEN = 4096  # characters in a word of the vocabulary
MAX_ROW = 1 << 26  # characters in a row of a table
MAX_UNBROKEN = 1 << 24  # characters of text without a space


def _bytes(variable: str) -> int | None:
    if not (value := os.environ.get(variable)):
        return None
    from pydantic import ByteSize, TypeAdapter  # noqa: PLC0415 (24 ms)

    try:
        return TypeAdapter(ByteSize).validate_python(value)
    except ValueError:
        raise BadInput(f"{variable} is a size such as 500MB or 8GB, not {value!r}.") from None


def size(count: float) -> str:
    unit, scale = next((pair for pair in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)) if count >= pair[1]), ("bytes", 1))
    return f"{round(count / scale, 1):,g} {unit}"


def check_unpacked(name: str, count: int) -> None:
    if count > (limit := _bytes("WORDKIN_MAX_UNPACKED") or 200 * 10**9):
        raise TooLarge(f"{name} unpacks to more than {size(limit)}, the limit that WORDKIN_MAX_UNPACKED sets.")


def memory_limit() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return _bytes("WORDKIN_MAX_MEMORY") or int(0.8 * min(physical, quotas.memory()))


def check_memory(what: str, count: float, remedy: str) -> None:
    if count > (limit := memory_limit()):
        raise TooLarge(
            f"{what} needs about {size(count)} of memory, and WORDKIN_MAX_MEMORY allows {size(limit)}. {remedy}"
        )
