"""Random numbers for kernels, and negatives, which Walker's alias method draws exactly and in constant time."""

import numpy as np
from numpy import int64, uint64

from wordkin.arrays import Array, Floats, Ints
from wordkin.system.simd import inline, kernel


@inline
def random32(seed: int, index: int) -> int:
    """The `index`th draw of a stream (SplitMix64). Draws don't depend on each other, so loops of them vectorise."""
    x = uint64(seed) + uint64(index) * uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return int64(x >> uint64(32))  # type: ignore[return-value]


def noise_chances(counts: Array, exponent: float) -> Floats:
    mass = np.where(counts > 0, np.maximum(counts, 1).astype(float) ** exponent, 0)
    return mass / mass.sum()


@kernel
def alias_table(chances: Floats) -> Array:
    """uint32 [words, 2]: for each slot, the chance (out of 2^32) of its own word, and the word that takes the rest."""
    size = len(chances)
    mass, table = chances * size, np.empty((size, 2), np.uint32)
    light, heavy, lights, heavies = np.empty(size, np.int32), np.empty(size, np.int32), 0, 0
    for word in range(size):
        table[word, 0], table[word, 1] = 0, word
        if mass[word] < 1:
            light[lights], lights = word, lights + 1
        else:
            heavy[heavies], heavies = word, heavies + 1
    while lights and heavies:
        word, donor = light[lights - 1], heavy[heavies - 1]
        table[word, 0], table[word, 1] = int(mass[word] * (2**32 - 1)), donor
        mass[donor] -= 1 - mass[word]
        if mass[donor] < 1:
            light[lights - 1], heavies = donor, heavies - 1
        else:
            lights -= 1
    return table


@kernel
def draw_negatives(table: Array, tiles: int, shared: int, blocks: int, seed: int) -> Ints:
    """Rows of W', [tiles, shared]. Each tile has the same number from each block of W', side by side, then padding."""
    rows, firsts = np.empty((tiles, shared), np.int32), np.empty(shared, np.int32)
    for k in range(shared):
        firsts[k] = k // (shared // blocks) % blocks * len(table)
    for tile in range(tiles):
        for k in range(shared):
            draw = -2 * (tile * shared + k + 1)  # negative indices: the examples use the rest of this stream
            slot = random32(seed, draw) * len(table) >> 32
            chance, other = table[np.uint64(slot), 0], table[np.uint64(slot), 1]
            rows[tile, k] = firsts[k] + slot + (random32(seed, draw + 1) >= chance) * (other - slot)  # with no branch
    return rows
