"""A table of strings used straight from a memory map, so a million words load at once and workers share them."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np

from wordkin.arrays import Array
from wordkin.errors import BadInput


def is_key(given: object) -> bool:
    return isinstance(given, str | int | np.integer) and not isinstance(given, bool)


def as_key(given: object) -> str:
    """An integer is its decimal string."""
    if not is_key(given):
        raise BadInput(f"A word is a string or an integer, and {given!r:.60} is neither.") from None
    return str(given)


def as_list(items: Iterable[Any] | int) -> list[Any]:
    """A lone word is one word, and not its letters."""
    return [items] if isinstance(items, str | int | np.integer) else list(items)


def pack(name: str, keys: Sequence[str]) -> dict[str, Array]:
    """The arrays of a table of distinct keys, none of which holds a NUL."""
    raw = "\0".join(["", *keys, ""]).encode()
    text = np.frombuffer(raw, np.uint8)
    return {
        f"{name}.text": text,
        f"{name}.starts": np.flatnonzero(text == 0) + 1,
        f"{name}.index": checksum_index(raw.split(b"\0")[1:-1]),
    }


def checksum_index(keys: Collection[bytes]) -> Array:
    """`crc32(key) << 32 | row` for each key, sorted."""
    checksums = np.fromiter(map(crc32, keys), np.uint64, len(keys))
    return np.sort(checksums << np.uint64(32) | np.arange(len(keys), dtype=np.uint64))


class Keys:
    def __init__(self, name: str, arrays: Mapping[str, Array]) -> None:
        # Memoryviews are indexed several times faster than arrays. The casts give them Python's own item types.
        self._text = arrays[f"{name}.text"].data.cast("B")
        self._starts = arrays[f"{name}.starts"].data.cast("B").cast("q")
        self._index = arrays[f"{name}.index"].data.cast("B").cast("Q")

    def __len__(self) -> int:
        return len(self._index)

    def at(self, rows: Iterable[int]) -> list[str]:
        text, starts = self._text, self._starts
        return [str(text[starts[row] : starts[row + 1] - 1], "utf-8") for row in rows]

    def find(self, key: str) -> int | None:
        raw = key.encode(errors="surrogatepass")
        checksum, index, starts = crc32(raw), self._index, self._starts
        at = bisect_left(index, checksum << 32)
        while at < len(index) and index[at] >> 32 == checksum:
            row = index[at] & 0xFFFFFFFF
            if self._text[starts[row] : starts[row + 1] - 1] == raw:
                return row
            at += 1
        return None

    def starting_with(self, prefix: str) -> Iterator[int]:
        """Rows, in order."""
        if "\0" not in prefix:
            for match in re.finditer(b"\0" + re.escape(prefix.encode(errors="surrogatepass")), self._text[:-1]):
                yield bisect_left(self._starts, match.start() + 1)

    def first_holding(self, character: str) -> str | None:
        match = re.search(re.escape(character.encode()), self._text)
        return self.at([bisect_left(self._starts, match.end()) - 1])[0] if match else None

    @cached_property
    def all(self) -> list[str]:
        return str(self._text, "utf-8").split("\0")[1:-1]
