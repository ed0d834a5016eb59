"""Random numbers for kernels."""

from numpy import int64, uint64

from wordkin.system.simd import inline


@inline
def random32(seed: int, index: int) -> int:
    """The `index`th draw of a stream (SplitMix64). Draws don't depend on each other, so loops of them vectorise."""
    x = uint64(seed) + uint64(index) * uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return int64(x >> uint64(32))  # type: ignore[return-value]
