"""The rows of W and W', and their memory, which every engine updates in place.

W     a row for each word, the most frequent first, and then one for each n-gram or item feature
W'    a block with a row for each word; a positional model has a block for each offset, from -window to window
"""

import mmap
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array, Floats
from wordkin.system.simd import LANES
from wordkin_trainer.model.parts import NO_PARTS, Parts

_CBOW_START = 6  # times W's start; it saves about a pass on Wikipedia
_LARGEST_START = 0.08  # in a few dimensions, a larger start is noise that is slow to be trained away
_CHUNK = 1024  # rows, so that no second copy of a matrix is made


class RowLayout(NamedTuple):
    words: int
    parts: Parts = NO_PARTS
    offsets: int = 0  # that have a block of their own
    is_tied: bool = False  # whether W' is W

    @property
    def has_parts(self) -> bool:
        return len(self.parts.rows) > 0

    @property
    def is_positional(self) -> bool:
        return self.offsets > 0

    @property
    def blocks(self) -> int:
        return max(1, self.offsets)

    @property
    def input_rows(self) -> int:
        return self.words + len(self.parts.names)

    @property
    def output_rows(self) -> int:
        return 0 if self.is_tied else self.blocks * self.words

    def spread_over_inputs(self, of_words: Array) -> Array:
        """For each row of W, the sum of a value over the words that the row is a part of."""
        if not self.has_parts:
            return of_words
        return np.bincount(self.parts.rows, np.repeat(of_words, np.diff(self.parts.starts)), self.input_rows)


def aligned(rows: int, columns: int) -> Floats:
    """Zeros that start on a page, on huge pages where there are any: rows are read at random."""
    if not rows:
        return np.zeros((0, columns), np.float32)
    memory = mmap.mmap(-1, 4 * rows * columns, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    if hasattr(mmap, "MADV_HUGEPAGE"):
        with suppress(OSError):
            memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.float32).reshape(rows, columns)


class Weights(NamedTuple):
    """Rows are padded with zeros to whole cache lines."""

    w_in: Floats  # W: [layout.input_rows, width]
    w_out: Floats  # W', transposed: [layout.output_rows, width]
    dim: int
    layout: RowLayout

    @property
    def matrices(self) -> tuple[Floats, Floats]:
        return self.w_in, self.w_out

    @property
    def output_blocks(self) -> Floats:
        """W' as a version stores it: [blocks, words, dim]."""
        return self.w_out.reshape(self.layout.blocks, self.layout.words, -1)[:, :, : self.dim]


def random_weights(layout: RowLayout, dim: int, *, seed: int, input_scale: float, output_scale: float = 0) -> Weights:
    """Each number is uniform, up to its matrix's scale either side of zero."""
    width, rng = -(-dim // LANES) * LANES, np.random.default_rng(seed)
    weights = Weights(aligned(layout.input_rows, width), aligned(layout.output_rows, width), dim, layout)
    for matrix, scale in zip(weights.matrices, (input_scale, output_scale), strict=True):
        for start in range(0, len(matrix) if scale else 0, _CHUNK):
            rows = matrix[start : start + _CHUNK, :dim]
            rows[:] = (2 * rng.random(rows.shape, np.float32) - 1) * scale
    return weights


def word2vec_weights(layout: RowLayout, dim: int, *, seed: int, cbow: bool = False, head_start: bool = True) -> Weights:
    """From word2vec's W' of zeros, W takes no steps until W' has grown, which wastes much of a short run.

    So CBOW's W' starts at random, and with `head_start` so does skip-gram's.
    """
    output_scale = min(_CBOW_START / dim if cbow else dim**-0.5 if head_start else 0, _LARGEST_START)
    return random_weights(layout, dim, seed=seed, input_scale=min(1 / dim, _LARGEST_START), output_scale=output_scale)
