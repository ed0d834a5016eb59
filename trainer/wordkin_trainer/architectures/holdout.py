"""Holds out the ends of a log's latest sessions. Half of them pick a run's settings, and the other half report on it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array, Ints
from wordkin.evaluation.next_item import LONGEST_PREFIX, Cases, score_rankers
from wordkin.manifest import Manifest
from wordkin.search.blend import BlendRanker
from wordkin.search.rankers import PopularRanker, Ranker
from wordkin_trainer.architectures.blend_fit import fit_blend, usual_blend
from wordkin_trainer.corpus.tokens import DROPPED, LINE_END
from wordkin_trainer.corpus.vocabulary import Vocabulary

_MOST_CASES = 10_000  # half of which give a hit rate to within a point and a half
_LARGEST_SHARE = 0.15  # of a log's events
_EACH = 10  # events of one session, so that a few long ones don't decide everything
_FEWEST_SESSIONS = 4
K = 10  # as `recommend` gives by default


class Holdout(NamedTuple):
    """No session is in both sets."""

    tuning: Cases
    report: Cases
    places: Ints  # in the corpus

    @contextmanager
    def hidden(self, tokens: Ints, vocabulary: Vocabulary) -> Iterator[Vocabulary]:
        """Takes the events out of `tokens` for a while, and gives the vocabulary with the counts that are left."""
        held = tokens[self.places]
        lost = np.bincount(held[held >= 0], minlength=len(vocabulary.words))
        tokens[self.places] = DROPPED
        try:
            yield vocabulary._replace(counts=vocabulary.counts - lost, seen=vocabulary.seen - lost)
        finally:
            tokens[self.places] = held


def hold_out(tokens: Ints, events: int) -> Holdout | None:
    """None where the log has too few sessions. The latest half of them at most take part."""
    ends = np.flatnonzero(tokens == LINE_END)
    starts = np.append(0, ends[:-1] + 1)
    starts, ends = starts[ends - starts > 1][::-1], ends[ends - starts > 1][::-1]
    held = np.minimum(ends - starts - 1, _EACH)[: len(ends) // 2]
    count = int(np.cumsum(held).searchsorted(min(_MOST_CASES, _LARGEST_SHARE * events))) + 1
    if len(held) < _FEWEST_SESSIONS:
        return None
    chosen = list(zip(starts.tolist(), ends.tolist(), held[: max(count, _FEWEST_SESSIONS)].tolist(), strict=False))
    sessions = [(tokens[max(start, end - size - LONGEST_PREFIX) : end].tolist(), size) for start, end, size in chosen]
    places = np.concatenate([np.arange(end - size, end) for _, end, size in chosen])
    return Holdout(tuning=Cases.of(sessions[0::2]), report=Cases.of(sessions[1::2]), places=places)


def report_with_baselines(model: Ranker, arrays: Mapping[str, Array], holdout: Holdout, *, ordered: bool) -> Manifest:
    """The counts get the same tuning as a session model does."""
    blend = fit_blend(arrays, holdout.tuning, usual_blend(ordered=ordered, with_vectors=False))
    popularity = PopularRanker(arrays["counts"])
    baselines = {"popular": popularity, "counts": BlendRanker(arrays, blend)}
    scores = score_rankers(model, baselines, popularity, [holdout.report], k=K, items=len(arrays["counts"]))
    return Manifest(counts_blend=blend, holdout=scores)


def epochs_held_out(epochs: int) -> int:
    """Of a run whose length is set. The last third take in the held-out events."""
    return max(1, epochs - max(1, epochs // 3))
