"""A thread's working memory for the three products of a tile."""

from math import prod

import numpy as np

from wordkin.arrays import Floats
from wordkin_trainer.engines.tiling import Tiling
from wordkin_trainer.model.weights import aligned


def product_scratch(tiling: Tiling, width: int, **further: tuple[int, ...]) -> dict[str, Floats]:
    """Pieces of one block, so that they share few pages."""
    size, shared = tiling.size, tiling.shared
    shapes: dict[str, tuple[int, ...]] = {
        "hidden": (size, width),
        "hidden_step": (size, width),
        "shared": (shared, width),
        "shared_transposed": (width, shared),
        "shared_step": (shared, width),
        "scores": (size, shared),
        **further,
        "packed": ((size * width + shared * width + size * shared) // 2,),
    }
    ends = np.cumsum(list(map(prod, shapes.values())))
    pieces = np.split(aligned(1, ends[-1])[0], ends[:-1])
    return {name: piece.reshape(shape) for (name, shape), piece in zip(shapes.items(), pieces, strict=True)}
