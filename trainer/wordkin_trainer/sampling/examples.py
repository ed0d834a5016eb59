"""Token ids to training examples.

Every model is one shape: a bag of rows of W predicts some rows of W'. Only the choice of rows differs, and it is made
here, once, for every engine.

    skip-gram    the centre word            ->  each word of its window
    CBOW         the words of the window    ->  the centre word
    subwords     a word's bag also holds the rows of its n-grams
    positional   W' has one block of rows for each offset
    session      the items so far           ->  the next item (in `sessions`)
"""

from typing import NamedTuple

import numpy as np
from numpy import int32, uint64

from wordkin.arrays import Array, Floats, Ints
from wordkin.system.simd import LANES, inline, kernel, load, span, store
from wordkin_trainer.corpus.tokens import LINE_END
from wordkin_trainer.sampling.random import random32

RUN = 8  # neighbouring examples that share a window's reach, and go into a tile together as they share rows


class Examples(NamedTuple):
    """Example `e` has the bag `inputs[input_starts[e] : input_starts[e + 1]]`, and likewise its outputs."""

    input_starts: Ints
    inputs: Ints
    output_starts: Ints
    outputs: Ints

    @property
    def size(self) -> int:
        return len(self.input_starts) - 1


class WindowOptions(NamedTuple):
    keep: Array  # uint32 [words]: the chance of surviving subsampling, out of 2^32 - 1
    window: int
    positional: bool  # whether each offset has its own block of W'


def keep_chances(counts: Array, sample: float) -> Floats:
    """word2vec's subsampling: the more frequent a word, the fewer of its tokens are used."""
    ratio = (sample or 1) * counts.sum() / np.maximum(counts, 1)
    return np.minimum(1, np.sqrt(ratio) + ratio)


@inline
def _survives(tokens: Ints, at: int, keep: Array, seed: int) -> bool:
    token = tokens[uint64(at)]
    return (token >= 0) & (random32(seed, 2 * at) <= keep[uint64(max(token, 0))])


@inline
def _margin(tokens: Ints, at: int, step: int, options: WindowOptions, seed: int) -> int:
    """How many tokens from `at` onwards a window that starts just before them can reach."""
    length = found = 0
    while found < options.window and 0 <= at < len(tokens) and tokens[at] != LINE_END:
        found += options.positional or _survives(tokens, at, options.keep, seed)
        length, at = length + 1, at + step
    return length


@kernel
def _subsample(tokens: Ints, start: int, stop: int, options: WindowOptions, seed: int) -> tuple[Ints, Ints, int, int]:
    """The surviving words, the line of each, and the range of them that came from `tokens[start:stop]`.

    A positional model keeps every token, so that offsets are those of the text. It thins out only its centres.
    """
    edges = start - _margin(tokens, start - 1, -1, options, seed), start, stop
    end = stop + _margin(tokens, stop, 1, options, seed)
    words, lines = np.empty(end - edges[0] + LANES, int32), np.empty(end - edges[0] + 1, int32)
    begin, is_kept = edges[0], np.empty(end - edges[0], np.uint8)
    for at in range(end - begin):  # a loop of its own, which vectorises
        is_kept[at] = _survives(tokens, begin + at, options.keep, seed) | options.positional
    size = line = first = last = 0
    for part in range(3):
        for at in span(edges[part], edges[part + 1] if part < 2 else end):
            line += tokens[at] == LINE_END
            words[uint64(size)], lines[uint64(size)] = tokens[at], line
            size += is_kept[uint64(at - begin)]
        first, last = size if part == 0 else first, size if part == 1 else last
    return words[:size], lines[:size], first, last


@inline
def _append(out: Ints, size: int, source: Ints, start: int, stop: int) -> int:
    """Copies whole vectors, because a loop of random length costs a mispredicted branch. Both need room to spare."""
    for part in span(0, (stop - start) // LANES + 1):
        store(out, size + part * LANES, load(source, start + part * LANES))
    return size + stop - start


@kernel
def _windows(words: Ints, lines: Ints, first: int, last: int, options: WindowOptions, seed: int) -> Examples:
    """Each centre as a bag of one word, against its window."""
    window, vocabulary = options.window, len(options.keep)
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
        if options.positional and not _survives(words, at, options.keep, seed):
            continue
        # A run shares one draw, so that the CPU can predict how long its loops are.
        reach = 1 + (random32(seed, 2 * (count // RUN) + 1) * window >> 32)
        start, stop, before = max(at - reach, line_start), min(at + reach + 1, line_stop), size
        if options.positional:
            for other in span(start, stop):
                around[size] = words[other] + (other - at + window - (other > at)) * vocabulary
                size += (other != at) & (words[other] >= 0)
        else:
            size = _append(around, _append(around, size, words, start, at), words, at + 1, stop)
        centres[uint64(count)], starts[uint64(count + 1)] = words[at], size
        count += size > before
    return Examples(np.arange(count + 1).astype(int32), centres[:count], starts[: count + 1], around[:size])


def windows(tokens: Ints, start: int, stop: int, options: WindowOptions, seed: int) -> Examples:
    """Each centre that lies in `tokens[start:stop]`, against its window, which may reach past that range."""
    words, lines, first, last = _subsample(tokens, start, stop, options, seed)
    return _windows(words, lines, first, last, options, seed)
