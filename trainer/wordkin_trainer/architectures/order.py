"""Picks `ordered`: whether a log's sessions are sequences or baskets."""

import numpy as np

from wordkin.arrays import Ints
from wordkin.evaluation.next_item import Cases, Contestant
from wordkin.manifest import TIES_IN_DOUBT
from wordkin.search.blend import BlendRanker
from wordkin.search.rankers import PopularRanker
from wordkin.search.row_filter import RowFilter
from wordkin_trainer.architectures.blend_fit import fit_blend, usual_blend
from wordkin_trainer.architectures.holdout import K, hold_out
from wordkin_trainer.corpus.followers import log_arrays
from wordkin_trainer.corpus.ids import EncodedCorpus
from wordkin_trainer.corpus.logs import Timeline, share_tied
from wordkin_trainer.corpus.tokens import LINE_END, shuffle_lines
from wordkin_trainer.corpus.vocabulary import Vocabulary

_TRIAL_TOKENS = 1_000_000  # the latest


def pick_ordered(corpus: EncodedCorpus, timeline: Timeline) -> bool:
    """Where the times leave it in doubt, plain counts try both, which takes far less time than vectors would."""
    if timeline.is_tied is None:
        return True
    ties = share_tied(corpus.tokens, timeline.is_tied)
    if not TIES_IN_DOUBT[0] < ties < TIES_IN_DOUBT[1]:
        return ties <= TIES_IN_DOUBT[0]
    # Events of one time are shuffled, or an export that is sorted by item would pass for a sequence.
    tokens, moments = corpus.tokens[-_TRIAL_TOKENS:], np.cumsum(~timeline.is_tied[-_TRIAL_TOKENS:])
    tokens = tokens[np.lexsort((np.random.default_rng(0).random(len(tokens)), moments))]
    counts = np.bincount(tokens[tokens != LINE_END], minlength=len(corpus.ids))
    if not (holdout := hold_out(tokens, int(counts.sum()))):
        return ties <= 0.5
    cases = Cases.of(holdout.tuning)
    with holdout.hidden(tokens, Vocabulary(corpus.words, counts, counts, np.zeros(0, int))) as vocabulary:
        as_sequences = _hits(tokens, vocabulary, cases, ordered=True)
        shuffle_lines(baskets := tokens.copy(), 0)
        return as_sequences >= _hits(baskets, vocabulary, cases, ordered=False)


def _hits(tokens: Ints, vocabulary: Vocabulary, cases: Cases, *, ordered: bool) -> int:
    items = len(vocabulary.words)
    arrays = {"counts": vocabulary.counts, "vectors": np.zeros((items, 1), np.float32)}
    arrays |= log_arrays(tokens, vocabulary, None, ordered=ordered)
    ranker = BlendRanker(arrays, fit_blend(arrays, cases, usual_blend(ordered=ordered, with_vectors=False)))
    contestant = Contestant(ranker, PopularRanker(vocabulary.counts), RowFilter(items))
    return int(contestant.hits(cases.served(repeats=False), K).sum())
