"""Numbers the distinct runs of text between spaces, so that the real tokenizer sees each of them only once."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from wordkin.arrays import Array, Ints
from wordkin.system.simd import inline, non_allocating_kernel, span

SEPARATOR = " \0 "
_MOST_CHUNKS, _MOST_BYTES = 1 << 22, 1 << 27  # past either, it starts afresh, so that memory stays bounded
_MIX = np.uint64(0x9E3779B97F4A7C15)
_SHORT = 7  # bytes; a chunk this short is its own key


class Chunked(NamedTuple):
    chunks: Ints  # 0 is a line end, and the others count up from 1 as they first appear
    new: str  # those that had not been seen before, each followed by SEPARATOR
    afresh: bool  # whether the numbering started again with this block


class Chunker:
    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._table = np.zeros((1 << 12, 2), np.uint64)  # a key, and where the chunk's bytes lie << 32 | its number
        self._bytes = np.empty(0, np.uint8)
        self._count = self._used = 0

    def split(self, text: str) -> Chunked:
        if self._count > _MOST_CHUNKS or self._used > _MOST_BYTES:
            self._reset()
        data, afresh, old = np.frombuffer(text.encode() + b" ", np.uint8), not self._count, self._used
        if len(self._bytes) < old + 2 * len(data):
            self._bytes, kept = np.empty(2 * (old + 2 * len(data)), np.uint8), self._bytes[:old]
            self._bytes[:old] = kept
        chunks, at, size = np.empty(len(data), np.int32), 0, 0
        while at < len(data):
            if 2 * self._count >= len(self._table):
                self._table, full = np.zeros((4 * len(self._table), 2), np.uint64), self._table
                _rehash(full, self._table)
            state = _split(data, at, chunks, size, self._table, self._count, self._bytes, self._used)
            at, size, self._count, self._used = state
        return Chunked(chunks[:size], str(self._bytes[old : self._used].data, "utf-8"), afresh)


@inline
def _slot(key: uint64, table: Array) -> uint64:
    return ((key ^ (key >> uint64(29))) * _MIX >> uint64(32)) & uint64(len(table) - 1)


@non_allocating_kernel
def _rehash(old: Array, table: Array) -> None:
    for row in span(0, len(old)):
        if old[row, 0]:
            slot = _slot(old[row, 0], table)
            while table[slot, 0]:
                slot = (slot + uint64(1)) & uint64(len(table) - 1)
            table[slot, 0], table[slot, 1] = old[row, 0], old[row, 1]


@inline
def _same(data: Array, start: int, stop: int, stored: Array, place: int) -> bool:
    for at in span(start, stop):
        if data[at] != stored[place + at - start]:
            return False
    return stored[place + stop - start] == 32


@non_allocating_kernel
def _split(
    data: Array, start: int, chunks: Ints, size: int, table: Array, count: int, stored: Array, used: int
) -> tuple[int, int, int, int]:
    """Stops early if the table is half full. Returns the new `start`, `size`, `count` and `used`."""
    packed = hashed = uint64(0)
    for at in span(start, len(data)):
        byte = data[at]
        if byte > 32 or not (byte == 32 or 9 <= byte <= 13):
            packed, hashed = packed << uint64(8) | uint64(byte), (hashed + uint64(byte)) * _MIX
            continue
        if at > start:
            is_short = at - start <= _SHORT
            key = packed if is_short else hashed | uint64(1 << 63)
            slot = _slot(key, table)
            while table[slot, 0] and not (
                table[slot, 0] == key
                and (is_short or _same(data, start, at, stored, np.int64(table[slot, 1] >> uint64(32))))
            ):
                slot = (slot + uint64(1)) & uint64(len(table) - 1)
            if not table[slot, 0]:
                if 2 * count >= len(table):
                    return start, size, count, used
                count += 1
                table[slot, 0], table[slot, 1] = key, used << 32 | count
                for source in span(start, at):
                    stored[used + source - start] = data[source]
                used += at - start + 3
                stored[used - 3], stored[used - 2], stored[used - 1] = 32, 0, 32
            chunks[size], size = table[slot, 1] & uint64(0xFFFFFFFF), size + 1
        chunks[size] = 0
        size += byte == 10
        packed, hashed, start = uint64(0), uint64(0), at + 1
    return start, size, count, used
