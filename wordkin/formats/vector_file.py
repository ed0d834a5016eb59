"""What every reader of vectors gives, and how a row of numbers is told from a header."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wordkin.arrays import Floats, Ints
from wordkin.errors import BadInput
from wordkin.manifest import HashedNgrams

MAX_ROWS, MAX_DIM = 100_000_000, 16_384
LARGEST = 1e30  # of a vector's numbers, so that sums of squares stay finite
NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)


class Rows(NamedTuple):
    keys: list[bytes]  # in UTF-8, if they are sound
    vectors: Floats
    counts: Ints | None = None


class Ngrams(NamedTuple):
    """What fastText composes unseen words from."""

    hashing: HashedNgrams
    buckets: Floats | Path  # or their `.npy` file


class VectorFile(NamedTuple):
    format: str
    promised: int | None  # rows, by the header
    dim: int
    rows: Iterator[Rows]
    columns: Sequence[str] = ()  # of a table: the keys', and then the vectors'
    ngrams: Ngrams | None = None


def not_vectors(name: str) -> BadInput:
    return BadInput(f"{name} is not a vector file: each line should be a word and its numbers, parted by spaces.")


def is_header(first: Sequence[str], second: Sequence[str]) -> bool:
    """Of two rows' cells. A header ends in a name, or counts its columns as pandas does, above a row of fractions."""
    last = next(filter(None, reversed(first)), "")
    if not (NUMBER.fullmatch(last.replace(",", ".")) or last.endswith("]")):
        return True
    counted = [cell for cell in first if cell.isdecimal()]
    counts_up = any(counted == [str(start + at) for at in range(len(counted))] for start in (0, 1))
    is_long_enough = len(counted) > 2 or (counted and not first[0])
    return bool(counts_up and is_long_enough and last.isdecimal() and not all(map(str.isdecimal, second[-2:])))
