"""The search data of a version: each unit vector, less the mean of them all, in four bits a number.

A scan of these codes reads an eighth of the bytes of W. Each row's quantisation error is stored, so the scan knows
how far its estimate can be off, and `scan` rescores in full whatever it can't rule out.
"""

import numpy as np

from wordkin.arrays import Array, Floats, normalized
from wordkin.system.cores import in_parallel

BLOCK = 16  # rows side by side, one in each lane
GROUP = 8  # dimensions in each lane's four bytes: four in the low halves, four in the high
MIDDLE = 7.5  # a code c stands for (c - MIDDLE) * step
_CLIP = 0.9  # a finer step is worth clipping a row's largest numbers


def build(vectors: Floats) -> dict[str, Array]:
    rows, dim = vectors.shape
    blocks, groups = -(-rows // BLOCK), -(-dim // GROUP)
    centre = normalized(vectors[:: max(1, rows // 4096)]).mean(0).astype(np.float32)
    scales, codes = np.empty(rows), np.empty((blocks, groups, BLOCK, 4), np.uint8)
    bounds = np.zeros((blocks, 2, BLOCK), np.float32)  # each row's step, and the length of its error
    chunk, padded_centre = BLOCK * max(1, 8192 // dim), np.pad(centre, (0, groups * GROUP - dim))

    def encode(start: int) -> None:
        part = vectors[start : start + chunk].astype(np.float64)
        lengths = np.sqrt(np.vecdot(part, part))
        scales[start : start + chunk] = 1 / np.where(lengths > 0, lengths, np.inf)
        part *= scales[start : start + chunk, None]
        rest = np.zeros((-(-len(part) // BLOCK) * BLOCK, groups * GROUP), np.float32)
        rest[: len(part), :dim] = part
        rest -= padded_centre
        step = np.maximum(np.abs(rest).max(1) * np.float32(_CLIP / MIDDLE), np.float32(1e-12))
        rest /= step[:, None]
        rest += MIDDLE
        levels = np.rint(rest).clip(0, 15)
        error = (rest - levels)[:, :dim]
        halves = levels.astype(np.uint8).view(np.uint32).reshape(-1, BLOCK, groups, 2)  # four codes at a time
        where = slice(start // BLOCK, (start + chunk) // BLOCK)
        codes.view(np.uint32)[where, :, :, 0] = (halves[..., 0] | halves[..., 1] << 4).transpose(0, 2, 1)
        bounds[where, 0] = step.reshape(-1, BLOCK)
        bounds[where, 1] = (np.sqrt(np.vecdot(error, error)) * step).reshape(-1, BLOCK)

    in_parallel(encode, range(0, rows, chunk))
    return {"search.scales": scales, "search.centre": centre, "search.codes": codes, "search.bounds": bounds}
