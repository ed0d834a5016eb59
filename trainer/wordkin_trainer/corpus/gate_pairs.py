"""Samples the pairs of nearby words by which the gate judges a corpus and what was learnt from it."""

import numpy as np

from wordkin.arrays import Ints
from wordkin_trainer.corpus.tokens import DROPPED, LINE_END

_STRETCHES, _STRETCH = 256, 1024  # runs of tokens, spread evenly over the corpus
_PASSAGE = 8  # tokens; a pair that recurs with all of these the same is copied text
_MIX = np.uint64(0x9E3779B97F4A7C15)


def sample_pairs(tokens: Ints) -> Ints:
    """[2, pairs]: the rows of words that stand two places apart, or side by side in short lines, in random order.

    Two places, because the tokenizer cuts some chunks in two, and those halves are neighbours even in shuffled text.
    """
    if len(tokens) > _STRETCHES * _STRETCH:
        starts = np.linspace(0, len(tokens) - _STRETCH, _STRETCHES).astype(int)
        tokens = np.lib.stride_tricks.sliding_window_view(tokens, _STRETCH)[starts]
        tokens[:, -1] = LINE_END
    sample = np.append(tokens, np.full(_PASSAGE, LINE_END, np.int32))
    is_word = sample > max(LINE_END, DROPPED)
    side_by_side = np.flatnonzero(is_word[:-1] & is_word[1:])
    apart = np.flatnonzero(is_word[:-2] & (sample[1:-1] != LINE_END) & is_word[2:])
    places, distance = (apart, 2) if 2 * len(apart) >= len(side_by_side) else (side_by_side, 1)
    kept = _without_copies(sample, places)
    return np.array([sample[kept], sample[kept + distance]])


def _without_copies(sample: Ints, places: Ints) -> Ints:
    """One place for each distinct passage: text that is there twice would look related even if it were shuffled."""
    hashes, wide = np.zeros(len(sample) - _PASSAGE + 1, np.uint64), sample.astype(np.uint64)
    for offset in range(_PASSAGE):
        hashes += wide[offset : offset + len(hashes)]
        hashes *= _MIX
    # Each hash with its place in the low bits, because a plain sort is several times quicker than `unique`.
    keys = np.sort(hashes[places] >> np.uint64(24) << np.uint64(24) | places.astype(np.uint64))
    is_first = np.diff(keys >> np.uint64(24), prepend=np.uint64(1 << 63)) != 0
    return (keys[is_first] & np.uint64((1 << 24) - 1)).astype(int)
