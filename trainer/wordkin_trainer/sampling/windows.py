"""word2vec's examples: each word and its window.

Subsampling takes out the function words and so widens the window, which then shows a word's topic. But the function
words beside it show what kind of word it is. A run can have both: passes with a near window, over the text as it was
written, then take turns with the usual ones.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import int32, uint64

from wordkin.arrays import Array, Floats, Ints
from wordkin.system.simd import LANES, inline, kernel, load, span, store
from wordkin_trainer.corpus.tokens import LINE_END, expand
from wordkin_trainer.model.objectives import Hyperparameters
from wordkin_trainer.ranks import SINGLE_PROCESS, ProcessGroup
from wordkin_trainer.sampling.noise import random32
from wordkin_trainer.sampling.sampler import RUN, Examples, RowUsage, Sampler
from wordkin_trainer.sampling.schedule import Shard

_SHARDS_MEASURED = 8  # which give the mean window to within a few percent


class WindowOptions(NamedTuple):
    keep: Array  # uint32 [words]: the chance of surviving subsampling, out of 2^32 - 1
    window: int
    positional: bool  # whether each offset has its own block of W'


def keep_chances(counts: Array, sample: float) -> Floats:
    """word2vec's subsampling: the more frequent a word, the fewer of its tokens are used."""
    ratio = (sample or 1) * counts.sum() / np.maximum(counts, 1)
    return np.minimum(1, np.sqrt(ratio) + ratio)


def context_chances(counts: Array, hyper: Hyperparameters) -> Floats:
    """How likely each word's tokens are to be used as contexts, up to a constant."""
    keep = keep_chances(counts, hyper.sample)
    if not hyper.near_window:
        return keep
    # A window of w has w + 1 words on average, whatever was thinned out before it was drawn.
    return keep + np.average(keep, weights=counts) * (hyper.near_window + 1) / (hyper.window + 1)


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


class WindowSampler(Sampler):
    @cached_property
    def _keep(self) -> Floats:
        return keep_chances(self.counts, self.hyper.sample)

    @cached_property
    def _options(self) -> WindowOptions:
        keep = (self._keep * (2**32 - 1)).astype(np.uint32)
        return WindowOptions(keep=keep, window=self.hyper.window, positional=self.layout.is_positional)

    @cached_property
    def _near_options(self) -> WindowOptions:
        return self._options._replace(
            keep=np.full(len(self.counts), 2**32 - 1, np.uint32), window=self.hyper.near_window
        )

    def _windows(self, shard: Shard) -> Examples:
        """Each centre that lies in the shard, against its window, which may reach past the shard."""
        options = self._near_options if shard.is_near else self._options
        words, lines, first, last = _subsample(self.tokens, shard.start, shard.stop, options, shard.seed)
        return _windows(words, lines, first, last, options, shard.seed)

    def examples(self, shard: Shard) -> Examples:
        centre_starts, centres, window_starts, around = examples = self._windows(shard)
        if self.hyper.cbow:
            examples = Examples(input_starts=window_starts, inputs=around, output_starts=centre_starts, outputs=centres)
        if self.layout.has_parts:
            parts = self.layout.parts
            starts, rows = expand(examples.input_starts, examples.inputs, parts.starts, parts.rows)
            examples = examples._replace(input_starts=starts, inputs=rows)
        return examples

    def usage(self, shards: Sequence[Shard], group: ProcessGroup = SINGLE_PROCESS) -> RowUsage:
        """Measured on a few shards, because line lengths decide how full the windows are."""
        layout, seen, is_cbow = self.layout, self.seen, self.hyper.cbow
        kinds = (False, True) if self.hyper.near_window else (False,)
        measured = [shard._replace(is_near=is_near) for shard in shards[:_SHARDS_MEASURED] for is_near in kinds]
        sizes = [(len(found.outputs), found.size) for found in map(self._windows, measured)]
        pairs, centres = np.sum(group.gather(np.sum(sizes, 0)), 0).tolist()
        mean_window = max(1, pairs / max(1, centres))
        keep = (self._keep + 1) / 2 if self.hyper.near_window else self._keep
        kept_tokens = seen @ keep
        kept_share = seen * keep / kept_tokens
        context_share = seen / seen.sum() if layout.is_positional else kept_share
        return RowUsage(
            examples=float(kept_tokens) * self.hyper.epochs,
            pairs_per_example=1 if is_cbow else mean_window,
            input_share=layout.spread_over_inputs(kept_share * mean_window if is_cbow else kept_share),
            output_share=self.hyper.objective.output_share(context_share, self.noise, layout.blocks),
        )
