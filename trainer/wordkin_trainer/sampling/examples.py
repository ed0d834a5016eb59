"""Token ids to training examples.

Every model is one shape: a bag of rows of W predicts some rows of W'. Only the choice of rows differs, and it is made
here, once, for every engine.

    skip-gram    the centre word            ->  each word of its window
    CBOW         the words of the window    ->  the centre word
    subwords     a word's bag also holds the rows of its n-grams
    positional   W' has one block of rows for each offset
"""

from typing import NamedTuple

import numpy as np
from numpy import int32, int64, uint64

from wordkin.arrays import Array, Floats, Ints
from wordkin.kernels.loops import span
from wordkin.kernels.simd import LANES, inline, kernel, load, store
from wordkin_trainer.engines.tiling import RUN

LINE_END = -1
DROPPED = -2  # a token that is not in the vocabulary


class Examples(NamedTuple):
    """Example `e` has the bag `inputs[input_starts[e] : input_starts[e + 1]]`, and likewise its outputs."""

    input_starts: Ints
    inputs: Ints
    output_starts: Ints
    outputs: Ints


class Recipe(NamedTuple):
    """How tokens become examples."""

    keep: Array  # uint32 [words]: the chance of surviving subsampling, out of 2^32 - 1
    part_starts: Ints  # [words + 1], into `parts`; empty where each word is just its own row
    parts: Ints  # the rows of W that make up each word
    window: int
    cbow: bool
    positional: bool


def keep_chances(counts: Array, sample: float) -> Floats:
    """word2vec's subsampling: the more frequent a word, the fewer of its tokens are used."""
    ratio = (sample or 1) * counts.sum() / np.maximum(counts, 1)
    return np.minimum(1, np.sqrt(ratio) + ratio)


def noise_chances(counts: Array, exponent: float) -> Floats:
    mass = np.where(counts > 0, np.maximum(counts, 1).astype(float) ** exponent, 0)
    return mass / mass.sum()


@inline
def random32(seed: int, index: int) -> int:
    """The `index`th draw of a stream (SplitMix64). Draws don't depend on each other, so loops of them vectorise."""
    x = uint64(seed) + uint64(index) * uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return int64(x >> uint64(32))  # type: ignore[return-value]


@inline
def _survives(tokens: Ints, at: int, keep: Array, seed: int) -> bool:
    return (tokens[at] >= 0) & (random32(seed, 2 * at) <= keep[max(tokens[at], 0)])


@inline
def _margin(tokens: Ints, at: int, step: int, recipe: Recipe, seed: int) -> int:
    """How many tokens from `at` onwards a window that starts just before them can reach."""
    length = found = 0
    while found < recipe.window and 0 <= at < len(tokens) and tokens[at] != LINE_END:
        found += recipe.positional or _survives(tokens, at, recipe.keep, seed)
        length, at = length + 1, at + step
    return length


@kernel
def _subsample(tokens: Ints, start: int, stop: int, recipe: Recipe, seed: int) -> tuple[Ints, Ints, int, int]:
    """The surviving words, the line of each, and the range of them that came from `tokens[start:stop]`.

    A positional model keeps every token, so that offsets are those of the text. It thins out only its centres.
    """
    edges = start - _margin(tokens, start - 1, -1, recipe, seed), start, stop
    end = stop + _margin(tokens, stop, 1, recipe, seed)
    words, lines = np.empty(end - edges[0] + LANES, int32), np.empty(end - edges[0] + 1, int32)
    size = line = first = last = 0
    for part in range(3):
        for at in span(edges[part], edges[part + 1] if part < 2 else end):
            survives = _survives(tokens, at, recipe.keep, seed)
            line += tokens[at] == LINE_END
            words[size], lines[size] = tokens[at], line
            size += survives | recipe.positional
        first, last = size if part == 0 else first, size if part == 1 else last
    return words[:size], lines[:size], first, last


@inline
def _append(out: Ints, size: int, source: Ints, start: int, stop: int) -> int:
    """Copies whole vectors, because a loop of random length costs a mispredicted branch. Both need room to spare."""
    for part in span(0, (stop - start) // LANES + 1):
        store(out, size + part * LANES, load(source, start + part * LANES))
    return size + stop - start


@kernel
def _windows(words: Ints, lines: Ints, first: int, last: int, recipe: Recipe, seed: int) -> Examples:
    """Each centre as a bag of one word, against its window."""
    window, vocabulary = recipe.window, len(recipe.keep)
    centres, starts = np.empty(last - first, int32), np.zeros(last - first + 1, int32)
    around = np.empty(2 * window * (last - first) + LANES, int32)
    count = size = line_start = line_stop = 0
    for at in span(first, last):
        if at >= line_stop:
            line_start = line_stop = at
            while line_start > 0 and lines[line_start - 1] == lines[at]:
                line_start -= 1
            while line_stop < len(lines) and lines[line_stop] == lines[at]:
                line_stop += 1
        if recipe.positional and not _survives(words, at, recipe.keep, seed):
            continue
        # A run shares one draw, so that the CPU can predict how long its loops are.
        reach = 1 + (random32(seed, 2 * (count // RUN) + 1) * window >> 32)
        start, stop = max(at - reach, line_start), min(at + reach + 1, line_stop)
        if recipe.positional:
            for other in span(start, stop):
                around[size] = words[other] + (other - at + window - (other > at)) * vocabulary
                size += (other != at) & (words[other] >= 0)
        else:
            size = _append(around, _append(around, size, words, start, at), words, at + 1, stop)
        centres[count], starts[count + 1] = words[at], size
        count += size > starts[count]
    return Examples(np.arange(count + 1).astype(int32), centres[:count], starts[: count + 1], around[:size])


@kernel
def expand(starts: Ints, items: Ints, part_starts: Ints, parts: Ints) -> tuple[Ints, Ints]:
    """Replaces each item by its parts, and moves `starts`, which index the items, to match."""
    moved = np.zeros(len(items) + 1, int32)
    for i, item in enumerate(items):
        moved[i + 1] = moved[i] + part_starts[item + 1] - part_starts[item]
    out = np.empty(moved[-1], int32)
    for i, item in enumerate(items):
        for j in span(0, moved[i + 1] - moved[i]):
            out[moved[i] + j] = parts[part_starts[item] + j]
    return moved[starts], out


def make_examples(tokens: Ints, start: int, stop: int, recipe: Recipe, seed: int) -> Examples:
    """The examples whose centres lie in `tokens[start:stop]`. Windows reach past that range, but not past a line."""
    examples = _windows(*_subsample(tokens, start, stop, recipe, seed), recipe, seed)
    bags, outputs = (examples[2:], examples[:2]) if recipe.cbow else (examples[:2], examples[2:])
    if len(recipe.parts):
        bags = expand(*bags, recipe.part_starts, recipe.parts)
    return Examples(*bags, *outputs)
