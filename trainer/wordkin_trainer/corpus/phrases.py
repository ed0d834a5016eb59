"""Joins words that go together into one token. Two passes make phrases of up to four words.

From the tokenizer's rules 3 on, the corpus's own most frequent words stand in for a list of function words, so that no
language needs one. They may be inside a phrase, as in `bank_of_america`, and not at its ends, as in `we_have`.
"""

from collections.abc import Collection, Iterator

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.system.simd import inline, kernel
from wordkin.text.tokenizer import JOINER
from wordkin_trainer.corpus.ids import EncodedCorpus
from wordkin_trainer.corpus.tokens import LINE_END
from wordkin_trainer.ranks import ProcessGroup

Phrase = tuple[int, ...]  # token ids

_MIN_COUNT = 5  # as gensim's: rarer pairs have a high NPMI by accident
_MIN_NPMI = 0.5  # normalised pointwise mutual information: 0 for words that meet by chance, 1 for an inseparable pair
_KNOWN = 2  # the score of a parent's phrase, which is above any NPMI
_LONGEST = 4  # words
_CONNECTOR, _FREQUENT = (
    0.005,
    0.002,
)  # shares of the tokens: that of `of`, `and` or `for`; that of `has`, `but` or `new`
_CONNECTOR_RADIX = round(1 / _CONNECTOR) + 1  # no corpus has so many connectors
_BLOCK = 1 << 22  # tokens whose pairs are sorted at once
_MOST_PAIRS = 1 << 23  # held while counting; past it, the rarest are forgotten


def join_phrases(
    corpus: EncodedCorpus,
    *,
    min_count: int,
    stop_words: Collection[str],
    known: Collection[str],
    rules: int,
    group: ProcessGroup,
) -> None:
    """Rewrites `corpus`. The `known` phrases, which are a parent model's, are joined however rare they are here."""
    least, has_connectors = max(min_count, _MIN_COUNT), rules >= 3
    for _ in range(2):
        usable = corpus.counts >= least
        usable[[corpus.ids[word] for word in stop_words if word in corpus.ids]] = False
        chosen = _find_phrases(corpus, usable, least=least, has_connectors=has_connectors, group=group)
        chosen |= dict(_known_phrases(known, corpus.ids, whole=has_connectors))
        if not chosen:
            return
        _rewrite(corpus, chosen, group)


def _find_phrases(
    corpus: EncodedCorpus, usable: Array, *, least: int, has_connectors: bool, group: ProcessGroup
) -> dict[Phrase, float]:
    """Each is scored by the NPMI of its two ends."""
    counts, words, total = corpus.counts, corpus.words, float(corpus.counts.sum())
    ends = np.flatnonzero(usable)
    connectors = ends[(counts[ends] >= _CONNECTOR * total) & has_connectors]
    keys, together = _count_pairs(corpus.tokens, _numbered(ends, len(words)), _numbered(connectors, len(words)))
    if group.size > 1:
        keys, places = np.unique(np.concatenate(group.gather(keys)), return_inverse=True)
        together = np.bincount(places, np.concatenate(group.gather(together)))
    keys, together = keys[together >= least], together[together >= least]
    shape = len(ends) + 1, len(ends) + 1, _CONNECTOR_RADIX, _CONNECTOR_RADIX
    left, right, first, second = np.unravel_index(keys, shape)
    left, right, inside = ends[left - 1], ends[right - 1], np.append(LINE_END, connectors)
    npmi = np.log(together * total / counts[left] / counts[right]) / np.log(total / together)
    is_phrase = npmi >= _MIN_NPMI
    if has_connectors:
        is_phrase &= _may_end(counts[left], other=counts[right], together=together, total=total)
        is_phrase &= _may_end(counts[right], other=counts[left], together=together, total=total)
    found = np.column_stack([left, inside[first], inside[second], right])[is_phrase].tolist()
    phrases = [tuple(token for token in row if token != LINE_END) for row in found]
    return {
        phrase: score
        for phrase, score in zip(phrases, npmi[is_phrase].round(9).tolist(), strict=True)
        if not has_connectors or sum(words[token].count(JOINER) + 1 for token in phrase) <= _LONGEST
    }


def _may_end(count: Ints, *, other: Ints, together: Ints, total: float) -> Array:
    """Whether words with that `count` may end phrases whose other ends have the count `other`.

    A frequent word may where the phrase is what makes it frequent, as `united` in `united_states`. One that is no
    connector also may where the other end seldom occurs without it, as `new` in `new_york`.
    """
    other_is_bound = (2 * together >= other) & (other < _FREQUENT * total)
    return (count < np.where(other_is_bound, _CONNECTOR, _FREQUENT) * total) | (2 * together >= count)


def _known_phrases(known: Collection[str], ids: dict[str, int], *, whole: bool) -> Iterator[tuple[Phrase, float]]:
    """Each way in which two tokens make up a known phrase, and with `whole` all of its words at once."""
    for phrase in known:
        parts = phrase.split(JOINER)
        ways = [[JOINER.join(parts[:cut]), JOINER.join(parts[cut:])] for cut in range(1, len(parts))]
        for tokens in [*ways, parts] if whole and len(parts) <= _LONGEST else ways:
            if all(token in ids for token in tokens):
                yield tuple(ids[token] for token in tokens), _KNOWN + len(tokens)  # the longest wins


def _rewrite(corpus: EncodedCorpus, chosen: dict[Phrase, float], group: ProcessGroup) -> None:
    words, ids, order = corpus.words, corpus.ids, sorted(chosen)
    joined = np.array([ids.setdefault(JOINER.join(words[token] for token in phrase), len(ids)) for phrase in order])
    phrases = np.array([phrase + (LINE_END,) * (_LONGEST + 1 - len(phrase)) for phrase in order])
    starts = np.searchsorted(phrases[:, 0], np.arange(len(ids) + 1))
    scores, gained = np.array([chosen[phrase] for phrase in order], float), np.zeros(len(ids), np.int64)
    length = _join(corpus.tokens, starts, phrases, scores, joined, gained)
    corpus.counts = np.pad(corpus.counts, (0, len(ids) - len(corpus.counts))) + sum(group.gather(gained))
    corpus.tokens = corpus.tokens[:length]


def _numbered(chosen: Ints, words: int) -> Ints:
    """Each word's place among the `chosen`, from 1, or else 0. A line end, which is -1, takes the last place."""
    numbers = np.zeros(words + 1, np.int32)
    numbers[chosen] = np.arange(1, len(chosen) + 1)
    return numbers


def _count_pairs(tokens: Ints, ends: Ints, connectors: Ints) -> tuple[Ints, Ints]:
    """The keys of the pairs that `_pairs_in` finds, sorted, and how often each occurs."""
    pairs, counts = np.zeros(0, np.int64), np.zeros(0, np.int64)
    for start in range(0, len(tokens), _BLOCK):
        found = _pairs_in(tokens[start : start + _BLOCK + _LONGEST - 1], _BLOCK, ends, connectors)
        pairs, counts = _merge(pairs, counts, np.sort(found))
        rarest = 1
        while len(pairs) > _MOST_PAIRS:
            pairs, counts, rarest = pairs[counts > rarest], counts[counts > rarest], rarest + 1
    return pairs, counts


@kernel
def _pairs_in(tokens: Ints, stop: int, ends: Ints, connectors: Ints) -> Ints:
    """Pairs that start before `stop` and have up to two connectors between them.

    A key is the flat index of [left end, right end, first connector, second connector], each as it is numbered.
    """
    pairs, size, radix = np.empty((_LONGEST - 1) * len(tokens), np.int64), 0, np.int64(ends.max()) + 1
    for at in range(min(stop, len(tokens))):
        left, gap = ends[tokens[at]], 0
        for other in range(at + 1, min(at + _LONGEST, len(tokens))):
            right, connector = ends[tokens[other]], connectors[tokens[other]]
            pairs[size] = (left * radix + right) * _CONNECTOR_RADIX**2 + gap
            size += (left > 0) & (right > 0) & (left != right)
            if not connector:
                break
            gap = gap * _CONNECTOR_RADIX + connector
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
def _best_at(tokens: Ints, at: int, starts: Ints, phrases: Ints, scores: Floats) -> tuple[int, int]:
    """The strongest of the phrases that start at `at`, or -1, and its length."""
    best, best_length = -1, 1
    if at + 1 >= len(tokens) or tokens[at] < 0:
        return best, best_length
    low, stop = starts[tokens[at]], starts[tokens[at] + 1]
    high = stop
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if phrases[middle, 1] < tokens[at + 1] else (low, middle)
    while low < stop and phrases[low, 1] == tokens[at + 1]:
        length = 2
        while phrases[low, length] >= 0 and at + length < len(tokens) and phrases[low, length] == tokens[at + length]:
            length += 1
        if phrases[low, length] < 0 and (best < 0 or scores[low] > scores[best]):
            best, best_length = low, length
        low += 1
    return best, best_length


@kernel
def _join(tokens: Ints, starts: Ints, phrases: Ints, scores: Floats, joined: Ints, counts: Ints) -> int:
    """In place. Of two phrases that overlap, the stronger is joined. Returns the new length.

    `phrases` are sorted rows of ids, padded with LINE_END. Those that begin with the id i begin at row `starts[i]`.
    """
    at = size = 0
    while at < len(tokens):
        phrase, length = _best_at(tokens, at, starts, phrases, scores)
        is_joined = phrase >= 0
        for inner in range(at + 1, at + length):
            rival, _ = _best_at(tokens, inner, starts, phrases, scores)
            is_joined = is_joined and (rival < 0 or scores[phrase] >= scores[rival])
        if is_joined:
            for inner in range(at, at + length):
                counts[tokens[inner]] -= 1
            counts[joined[phrase]] += 1
        tokens[size] = joined[phrase] if is_joined else tokens[at]
        at, size = at + (length if is_joined else 1), size + 1
    return size
