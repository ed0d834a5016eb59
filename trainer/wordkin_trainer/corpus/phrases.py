"""Joins words that go together into one token. Two passes make phrases of up to four words."""

from collections.abc import Collection

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.system.simd import inline, kernel
from wordkin.text.tokenizer import JOINER
from wordkin_trainer.corpus.ids import EncodedCorpus
from wordkin_trainer.ranks import ProcessGroup

_MIN_COUNT = 5  # as gensim's: rarer pairs have a high NPMI by accident
_MIN_NPMI = 0.5  # normalised pointwise mutual information: 0 for words that meet by chance, 1 for an inseparable pair
_BLOCK = 1 << 22  # tokens whose pairs are sorted at once
_MOST_PAIRS = 1 << 23  # held while counting; past it, the rarest are forgotten


def join_phrases(
    corpus: EncodedCorpus, *, min_count: int, stop_words: Collection[str], known: Collection[str], group: ProcessGroup
) -> None:
    """Rewrites `corpus`. The `known` phrases, which are a parent model's, are joined however rare they are here."""
    least = max(min_count, _MIN_COUNT)
    for _ in range(2):
        words, ids = corpus.words, corpus.ids
        usable = np.append(corpus.counts >= least, False)  # a line end, which is -1, takes the last place
        usable[[ids[word] for word in stop_words if word in ids]] = False
        pairs, together = _count_pairs(corpus.tokens, usable)
        if group.size > 1:
            pairs, places = np.unique(np.concatenate(group.gather(pairs)), return_inverse=True)
            together = np.bincount(places, np.concatenate(group.gather(together)))
        pairs, together, total = pairs[together >= least], together[together >= least], corpus.counts.sum()
        lift = together * float(total) / corpus.counts[pairs >> 32] / corpus.counts[pairs & 0xFFFFFFFF]
        npmi = np.log(lift) / np.log(total / together)
        chosen = dict(zip(pairs[npmi >= _MIN_NPMI].tolist(), npmi[npmi >= _MIN_NPMI].round(9).tolist(), strict=True))
        for parts in (phrase.split(JOINER) for phrase in known):
            for cut in range(1, len(parts)):
                left, right = JOINER.join(parts[:cut]), JOINER.join(parts[cut:])
                if left in ids and right in ids:
                    chosen[ids[left] << 32 | ids[right]] = 2
        if not chosen:
            return
        order = sorted(chosen)
        joined = [ids.setdefault(words[pair >> 32] + JOINER + words[pair & 0xFFFFFFFF], len(ids)) for pair in order]
        gained = np.zeros(len(ids), np.int64)
        pairs = np.array(order)
        starts = np.searchsorted(pairs >> 32, np.arange(len(ids) + 1))
        scores = np.array([chosen[pair] for pair in order], float)
        length = _join(corpus.tokens, starts, pairs & 0xFFFFFFFF, scores, np.array(joined), gained)
        corpus.counts = np.pad(corpus.counts, (0, len(ids) - len(corpus.counts))) + sum(group.gather(gained))
        corpus.tokens = corpus.tokens[:length]


def _count_pairs(tokens: Ints, usable: Array) -> tuple[Ints, Ints]:
    """Neighbouring ids as `left << 32 | right`, sorted, and how often each occurs."""
    pairs, counts = np.zeros(0, np.int64), np.zeros(0, np.int64)
    for start in range(0, len(tokens), _BLOCK):
        pairs, counts = _merge(pairs, counts, np.sort(_pairs_in(tokens[start : start + _BLOCK + 1], usable)))
        rarest = 1
        while len(pairs) > _MOST_PAIRS:
            pairs, counts, rarest = pairs[counts > rarest], counts[counts > rarest], rarest + 1
    return pairs, counts


@kernel
def _pairs_in(tokens: Ints, usable: Array) -> Ints:
    pairs, size = np.empty(len(tokens), np.int64), 0
    for at in range(len(tokens) - 1):
        left, right = tokens[at], tokens[at + 1]
        pairs[size] = np.int64(left) << 32 | right
        size += usable[left] & usable[right] & (left != right)
    return pairs[:size]


@kernel
def _merge(pairs: Ints, counts: Ints, more: Ints) -> tuple[Ints, Ints]:
    merged, sums = np.empty(len(pairs) + len(more), np.int64), np.zeros(len(pairs) + len(more), np.int64)
    old = new = size = 0
    while old < len(pairs) or new < len(more):
        if new == len(more) or (old < len(pairs) and pairs[old] <= more[new]):
            pair, count, old = pairs[old], counts[old], old + 1
        else:
            pair, count, new = more[new], 1, new + 1
        size += size == 0 or merged[size - 1] != pair
        merged[size - 1] = pair
        sums[size - 1] += count
    return merged[:size], sums[:size]


@inline
def _find(tokens: Ints, at: int, starts: Ints, rights: Ints) -> int:
    """The place of the pair at `at` among those chosen, or -1."""
    if at + 1 >= len(tokens) or tokens[at] < 0:
        return -1
    low, high = starts[tokens[at]], starts[tokens[at] + 1]
    while low < high:
        middle = (low + high) // 2
        if rights[middle] == tokens[at + 1]:
            return middle
        low, high = (middle + 1, high) if rights[middle] < tokens[at + 1] else (low, middle)
    return -1


@kernel
def _join(tokens: Ints, starts: Ints, rights: Ints, scores: Floats, joined: Ints, counts: Ints) -> int:
    """In place. Of two pairs that overlap, the stronger is joined. Returns the new length."""
    at = size = 0
    while at < len(tokens):
        token, pair = tokens[at], _find(tokens, at, starts, rights)
        if pair >= 0:
            rival = _find(tokens, at + 1, starts, rights)
            if rival < 0 or scores[pair] >= scores[rival]:
                counts[token] -= 1
                counts[tokens[at + 1]] -= 1
                token, at = joined[pair], at + 1
                counts[token] += 1
        tokens[size] = token
        at, size = at + 1, size + 1
    return size
