"""The memory of W and W', which every engine updates in place."""

import mmap
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats
from wordkin.system.simd import LANES
from wordkin_trainer.model.hyperparameters import Architecture
from wordkin_trainer.model.layout import RowLayout

_CBOW_START = 6  # times W's start; it saves about a pass on Wikipedia
_LARGEST_START = 0.08  # in a few dimensions, a larger start is noise that is slow to be trained away
_CHUNK = 1024  # rows, so that no second copy of a matrix is made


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


def initial_weights(
    layout: RowLayout, dim: int, *, seed: int, architecture: Architecture = "skipgram", head_start: bool = True
) -> Weights:
    """From word2vec's W' of zeros, W takes no steps until W' has grown, which wastes much of a short run.

    So CBOW's W' starts at random, and with `head_start` so does skip-gram's. Subwords score worse for that.
    """
    width, rng = -(-dim // LANES) * LANES, np.random.default_rng(seed)
    weights = Weights(aligned(layout.input_rows, width), aligned(layout.output_rows, width), dim, layout)
    # A session model's rows start at about length 1, which its learning rate is set for.
    _randomize(weights.w_in[:, :dim], (3 / dim) ** 0.5 if layout.is_tied else min(1 / dim, _LARGEST_START), rng)
    if layout.is_tied and layout.has_subwords:  # an item starts as what its features make it
        weights.w_in[: layout.words][np.diff(layout.subwords.starts) > 1] = 0
    if architecture == "cbow":
        _randomize(weights.w_out[:, :dim], min(_CBOW_START / dim, _LARGEST_START), rng)
    elif architecture == "skipgram" and head_start and not layout.has_subwords:
        _randomize(weights.w_out[:, :dim], min(dim**-0.5, _LARGEST_START), rng)
    return weights


def _randomize(matrix: Floats, scale: float, rng: np.random.Generator) -> None:
    for start in range(0, len(matrix), _CHUNK):
        rows = matrix[start : start + _CHUNK]
        rows[:] = (2 * rng.random(rows.shape, np.float32) - 1) * scale
