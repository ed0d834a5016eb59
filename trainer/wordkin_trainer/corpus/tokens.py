"""A corpus as int32 ids: the marks that it holds beside words, and how lists of ids are expanded."""

import numpy as np

from wordkin.arrays import Ints
from wordkin.system.simd import kernel, span

LINE_END = -1
DROPPED = -2  # a token that is not in the vocabulary


@kernel
def expand(starts: Ints, items: Ints, part_starts: Ints, parts: Ints) -> tuple[Ints, Ints]:
    """Replaces each item by its parts, and moves `starts`, which index the items, to match."""
    moved = np.zeros(len(items) + 1, np.int32)
    for i, item in enumerate(items):
        moved[i + 1] = moved[i] + part_starts[item + 1] - part_starts[item]
    out = np.empty(moved[-1], np.int32)
    for i, item in enumerate(items):
        for j in span(0, moved[i + 1] - moved[i]):
            out[moved[i] + j] = parts[part_starts[item] + j]
    return moved[starts], out


@kernel
def shuffle_lines(tokens: Ints, seed: int) -> None:
    """In place. A line's new order doesn't depend on its old one."""
    np.random.seed(seed % 2**32)
    start = 0
    for at in range(len(tokens)):
        if tokens[at] == LINE_END:
            tokens[start:at].sort()
            np.random.shuffle(tokens[start:at])
            start = at + 1
