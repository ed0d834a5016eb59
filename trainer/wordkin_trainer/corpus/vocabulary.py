"""Chooses the words of a model, and renumbers the corpus by them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Ints
from wordkin.errors import BadInput, TooLarge
from wordkin.system.limits import MAX_TOKEN
from wordkin.text.tokenizer import UNSPACED, pattern
from wordkin.version import Version
from wordkin_trainer.corpus.ids import EncodedCorpus, renumber
from wordkin_trainer.corpus.tokens import DROPPED
from wordkin_trainer.ranks import ProcessGroup


class Vocabulary(NamedTuple):
    words: list[str]  # the most frequent first
    counts: Ints  # with the parent's added
    seen: Ints  # in this corpus alone
    parent_rows: Ints  # the row that each of the parent's words has now


def choose_vocabulary(
    corpus: EncodedCorpus,
    *,
    min_count: int,
    max_vocab: int | None,
    stop_words: Collection[str],
    parent: Version | None,
    group: ProcessGroup,
    described: Collection[str] = (),
    ties_by_word: bool = False,
) -> Vocabulary:
    """A parent's words all stay, whatever `min_count` and `max_vocab` say. Items that are `described` need no events.

    Words of one count come in the order in which they first appear, or with `ties_by_word` in that of their spelling.
    """
    size = f"{corpus.counts.sum():,} tokens, {np.count_nonzero(corpus.counts):,} distinct"
    if not corpus.ids:
        raise BadInput(f"The corpus has no words ({size}). Add text.")
    inherited = np.array(
        [corpus.ids.setdefault(w, len(corpus.ids)) for w in parent.vocabulary.all] if parent else [], int
    )
    with_features = [corpus.ids.setdefault(item, len(corpus.ids)) for item in described if item not in stop_words]
    seen = np.pad(corpus.counts, (0, len(corpus.ids) - len(corpus.counts)))
    seen[[corpus.ids[word] for word in stop_words if word in corpus.ids]] = 0
    counts, joining = seen.copy(), seen >= min_count
    joining[with_features] = True
    if parent:
        counts[inherited] += 0 if parent.counts is None else parent.counts
        joining[inherited] = False
    joiners = np.flatnonzero(joining)
    if ties_by_word:
        joiners = np.array(sorted(joiners.tolist(), key=corpus.words.__getitem__), int)
    new = _by_count(joiners, counts)[: max(0, max_vocab - len(inherited)) if max_vocab else None]
    chosen = _by_count(np.concatenate([inherited, new]), counts)
    if not seen.any():
        raise BadInput(f"Every word is a stop word ({size}). Remove some stop words or add text.")
    if not seen[chosen].any():
        raise BadInput(
            f"No word occurs {min_count} times or more ({size}). Lower min_count or add text.", option="min_count"
        )

    rows = np.full(len(seen), DROPPED, np.int32)
    rows[chosen] = np.arange(len(chosen))
    if not np.any(group.gather(np.array([renumber(corpus.tokens, np.where(seen > 0, rows, DROPPED))]))):
        raise BadInput(
            f"No line has two words of the vocabulary, and no session two items ({size}), so nothing has a context. "
            "Put each sentence or session on one line, or lower min_count."
        )
    words = list(map(corpus.words.__getitem__, chosen.tolist()))
    if len(longest := max(words, key=len)) > MAX_TOKEN:
        raise TooLarge(
            f"The token {longest[:30]!r}... has {len(longest):,} characters, and the limit is {MAX_TOKEN:,}. "
            "Remove it, or raise min_count."
        )
    return Vocabulary(words, counts[chosen], seen[chosen], rows[inherited])


def _by_count(ids: Ints, counts: Ints) -> Ints:
    return ids[np.argsort(-counts[ids], kind="stable")]


def refuse_unsegmented(corpus: EncodedCorpus) -> None:
    """Where much of the text lies in long runs of a script without spaces, its tokens are sentences and not words."""
    step = max(1, len(corpus.ids) // 5000)
    sample = [
        (word, len(word) * count)
        for word, count in zip(corpus.words[::step], corpus.counts[::step].tolist(), strict=True)
    ]
    runs = [
        (word, length) for word, length in sample if len(pattern(UNSPACED).findall(word)) >= 6 and not _is_loan(word)
    ]
    if sum(length for _, length in runs) > 0.2 * sum(length for _, length in sample):
        raise BadInput(
            f"This text has no spaces between its words, so whole sentences would become tokens, such as "
            f"{runs[0][0][:20]!r}. Use the `words` tokenizer, which segments Chinese, Japanese and Thai."
        )


def _is_loan(word: str) -> bool:
    """Single words in katakana, Thai and the like are often this long."""
    return len(word) < 20 and not pattern(r"[\p{Han}\p{Hiragana}]").search(word)


def pick_min_count(counts: Ints, wanted: int | None = None) -> int:
    """Only a small corpus keeps the words that it has once. In a large one they would be most of the model."""
    tokens = counts.sum()
    wanted = wanted or (1 if tokens < 20_000 else 2 if tokens < 200_000 else 3 if tokens < 2_000_000 else 5)
    lowest = 1 if tokens < 100_000 else 2
    # Where nearly every word is rare, as in a sparse click log, dropping rare words would drop the corpus.
    keeping_half = (least for least in range(wanted, lowest, -1) if counts[counts >= least].sum() >= tokens / 2)
    return next(keeping_half, lowest)
