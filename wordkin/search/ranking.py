"""Scores every row, and puts an answer in its one order: the higher score first, and of two equal scores the lower row."""

import numpy as np

from wordkin.arrays import Floats, Ints
from wordkin.system.cores import cores, in_parallel

# Scores are compared at this grain, so that the order of a sum can't break a true tie.
GRAIN = 2.0**-40
Ranked = tuple[Ints, Floats]


def contenders(scores: Floats, k: int) -> Ints:
    """The places of the best `k` scores, and of any that tie with them. A score of -inf is out."""
    bar = np.partition(scores, -k)[-k] if k < len(scores) else -np.inf
    return np.flatnonzero(scores >= max(bar, np.finfo(scores.dtype).min))


def best(rows: Ints, scores: Floats, k: int) -> Ranked:
    scores = np.rint(scores / GRAIN) * GRAIN
    order = np.lexsort((rows, -scores))[:k]
    return rows[order], scores[order]


def top(scores: Floats, k: int) -> Ranked:
    """The best `k` of exact, non-negative scores, however small."""
    rows = contenders(scores, k)
    rows = rows[np.argsort(-scores[rows], kind="stable")[:k]]
    return rows, scores[rows]


def without_empty_places(rows: Ints, scores: Floats) -> list[Ranked]:
    """From [queries, k] tables, in which a place that is left over has the row -1."""
    if -1 not in rows[:, -1].tolist():
        return list(zip(rows, scores, strict=True))
    return [(found[found >= 0], score[found >= 0]) for found, score in zip(rows, scores, strict=True)]


_BLOCK = 1 << 17  # numbers; BLAS keeps so small a product to one thread
_FEWEST_BLOCKS = 16  # that are worth waking a thread for


def dots(matrix: Floats, vectors: Floats) -> Floats:
    """[vectors, rows], in float32.

    In blocks, because BLAS's own threads fight those of a server's other requests and slow them many times over.
    """
    (rows, dim), columns = matrix.shape, vectors.astype(np.float32)[:, :, None]
    size = max(1, _BLOCK // dim)
    result, whole = np.empty((len(vectors), rows), np.float32), rows // size * size
    step = size * max(_FEWEST_BLOCKS, -(-rows // size // cores()))

    def fill(start: int) -> None:
        part = slice(start, min(start + step, whole))
        products = matrix[part].reshape(-1, 1, size, dim) @ columns  # [blocks, vectors, size, 1]
        result[:, part] = products.swapaxes(0, 1).reshape(len(vectors), -1)

    in_parallel(fill, range(0, whole, step))
    result[:, whole:] = (matrix[whole:] @ columns)[..., 0]
    return result
