"""The memory of W and W', which every engine updates in place."""

import mmap
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats
from wordkin.kernels.simd import LANES
from wordkin.system.limits import check_memory


def aligned(rows: int, columns: int) -> Floats:
    """Zeros that start on a page, on huge pages where there are any: rows are read at random."""
    memory = mmap.mmap(-1, 4 * rows * columns, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    if hasattr(mmap, "MADV_HUGEPAGE"):
        with suppress(OSError):
            memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.float32).reshape(rows, columns)


class Weights(NamedTuple):
    """Rows are padded with zeros to whole cache lines."""

    w_in: Floats  # W: [words + n-grams, width]
    w_out: Floats  # W', transposed: [blocks * words, width]
    dim: int
    blocks: int


def initial_weights(inputs: int, words: int, dim: int, blocks: int, seed: int, cbow: bool = False) -> Weights:
    """W' starts at zero, as in word2vec, except in CBOW: the mean of a bag is too short to get it going."""
    width, rng = -(-dim // LANES) * LANES, np.random.default_rng(seed)
    needed = 4 * width * (inputs + blocks * words)
    check_memory(f"A model of {words:,} words and dim {dim}", needed, "Lower dim, or set max_vocab or min_count.")
    weights = Weights(aligned(inputs, width), aligned(blocks * words, width), dim, blocks)
    for matrix, size in [(weights.w_in, 1), (weights.w_out, 6)] if cbow else [(weights.w_in, 1)]:
        scale = min(size / dim, 0.08)  # in a few dimensions, a larger start is noise that is slow to be trained away
        for start in range(0, len(matrix), 1024):
            rows = matrix[start : start + 1024, :dim]
            rows[:] = (2 * rng.random(rows.shape, np.float32) - 1) * scale
    return weights
