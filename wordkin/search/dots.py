"""Every row of a matrix against a few vectors."""

import numpy as np

from wordkin.arrays import Floats
from wordkin.system.cores import cores, in_parallel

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
