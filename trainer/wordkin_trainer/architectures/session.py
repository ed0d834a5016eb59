"""The session model, which tunes itself.

It trains in cycles, in each of which the rate falls to zero. Each cycle doubles the epochs so far, until the held-out
cases gain little. The blend is then fitted, and one last cycle takes in the held-out events too.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from wordkin.arrays import Array, Floats
from wordkin.config import WORD2VEC_OPTIONS, TrainConfig
from wordkin.evaluation.next_item import Cases
from wordkin.manifest import Blend, Manifest
from wordkin.search import codes
from wordkin.search.blend import BlendRanker
from wordkin.search.row_filter import RowFilter
from wordkin.search.twins import signatures
from wordkin.search.unseen_items import example_arrays, unseen_vectors
from wordkin.text import keys
from wordkin_trainer.architectures.architecture import Architecture
from wordkin_trainer.architectures.blend_fit import fit_blend, fit_history_blends, usual_blend
from wordkin_trainer.architectures.continuing import blend_parts, blend_vectors
from wordkin_trainer.architectures.holdout import epochs_held_out, hold_out
from wordkin_trainer.architectures.order import pick_ordered
from wordkin_trainer.architectures.report import report
from wordkin_trainer.corpus.ids import EncodedCorpus
from wordkin_trainer.corpus.logs import Timeline
from wordkin_trainer.corpus.vocabulary import Vocabulary, pick_min_count
from wordkin_trainer.loop import TrainingLoop
from wordkin_trainer.model.objectives import Hyperparameters, SampledSoftmax
from wordkin_trainer.model.parts import NO_PARTS, Parts, item_parts, item_vectors
from wordkin_trainer.model.weights import RowLayout, Weights, random_weights
from wordkin_trainer.sampling.sessions import SessionSampler

_FIRST_CYCLE_EVENTS = 100_000  # over its epochs, for a small log
_SHORTEST_CYCLE, _LONGEST_FIRST_CYCLE, _MOST_CYCLES = 2, 30, 5
_WORTHWHILE = 1.03  # a cycle's gain on the held-out cases, for another to be worth as long again
_DEPTH = 50  # ranks that count towards that gain; the deeper, the less noisy
_NOISE_EXPONENT = 0.5  # the best of 0, 0.5 and 0.75 over three logs


class SessionArchitecture(Architecture):
    unused_options = WORD2VEC_OPTIONS

    @staticmethod
    def objective_name(config: TrainConfig) -> str:
        return "sampled_softmax"

    @staticmethod
    def pick_for_reading(corpus: EncodedCorpus, config: TrainConfig, timeline: Timeline) -> dict[str, Any]:
        # An item with no vector can't be recommended, and counts help where vectors can't.
        picked = {"min_count": pick_min_count(corpus.counts, wanted=1)}
        return picked | ({"ordered": pick_ordered(corpus, timeline)} if config.ordered is None else {})

    def pick_for_training(self) -> dict[str, Any]:
        return {"learning_rate": 0.1}  # its epochs are picked as it trains

    @cached_property
    def layout(self) -> RowLayout:
        items, features = self.corpus.vocabulary.words, self.corpus.features
        return RowLayout(len(items), item_parts(items, features) if features else NO_PARTS, is_tied=True)

    def copied_rows(self) -> int:
        return self.layout.words

    def first_weights(self) -> Weights:
        """Rows start at about length 1, which the learning rate is set for."""
        items, features, dim = self.layout.words, self.layout.parts, self.config.dim
        weights = random_weights(self.layout, dim, seed=self.config.seed, input_scale=(3 / dim) ** 0.5)
        rows, w = self.corpus.vocabulary.parent_rows, weights.w_in[:, :dim]
        if features.names:  # an item starts as what its features make it
            w[:items][np.diff(features.starts) > 1] = 0
        if (
            self.parent and features.names
        ):  # a version stores only each item's direction, so its features set the length
            inherited = self.parent.arrays["feature_vectors"]
            w[items : items + len(inherited)] = inherited
            w[rows] = 0
            of_features = item_vectors(weights.w_in, features.starts, features.rows, dim)[rows]
            lengths = np.maximum(np.linalg.norm(of_features, axis=1, keepdims=True), 1)
            w[rows] = self.parent.matrix * lengths - of_features
        elif self.parent:
            w[rows] = self.parent.matrix
        return weights

    def sampler(self, vocabulary: Vocabulary, epochs: int) -> SessionSampler:
        hyper = Hyperparameters(
            objective=SampledSoftmax(),
            epochs=epochs,
            holds_rate=False,  # it does best with a straight line at any length
            noise_exponent=_NOISE_EXPONENT,
            **self.config.model_dump(include={"learning_rate", "seed", "ordered"}),
        )
        # An item that only held-out events have must still be drawn now and then. One that has features must not: with
        # no events to pull it back, it would push them away from every session.
        least = np.minimum(self.corpus.vocabulary.counts, 1)
        if self.layout.has_parts:
            least *= np.diff(self.layout.parts.starts) == 1
        counts = np.maximum(vocabulary.counts, least)
        return SessionSampler(self.own_tokens(), self.layout, hyper, counts=counts, seen=vocabulary.seen)

    def tune(self, loop: TrainingLoop) -> Manifest:
        corpus, asked, ordered = self.corpus, self.config.epochs, bool(self.config.ordered)
        facts = self._inherited()
        is_inherited = "blend" in facts
        start = facts.setdefault("blend", usual_blend(ordered=ordered, with_vectors=True))
        if not (holdout := hold_out(corpus.tokens, corpus.facts["tokens"], corpus.timeline)):
            return facts | Manifest(counts_blend=usual_blend(ordered=ordered, with_vectors=False))
        ends = [epochs_held_out(asked)] if asked else [self._first_cycle() << cycle for cycle in range(_MOST_CYCLES)]
        gains, tuning = loop.history.findings.setdefault("gains", []), Cases.of(holdout.tuning)
        with holdout.hidden(corpus.tokens, corpus.vocabulary) as vocabulary:
            counted = self.log_arrays(vocabulary)
            for cycle in range(len(gains), len(ends)):
                loop.train(self.sampler(vocabulary, ends[cycle]), first_epoch=ends[cycle - 1] if cycle else 0)
                arrays = {}  # the last cycle's go first, as they are large
                arrays = counted | self._learnt_arrays(loop.weights, vocabulary)
                arrays |= codes.build(arrays["vectors"])
                gains.append(_gain(arrays, tuning, start))
                if cycle and gains[-1] <= _WORTHWHILE * gains[-2]:
                    break
        blend = facts["blend"] = fit_blend(arrays, tuning, start, is_inherited=is_inherited)
        if corpus.timeline.customers is not None and "history_blends" not in facts:
            facts["history_blends"] = fit_history_blends(arrays, holdout.tuning, blend)
        ranker = BlendRanker(arrays, blend, facts.get("history_blends"))
        return facts | report(ranker, arrays, holdout, corpus, parent=self.parent, live=self.live)

    def _inherited(self) -> Manifest:
        """A continued run's log is often one day, whose customers have too little history in it to fit on."""
        facts = Manifest()
        if self.parent and (before := self.parent.manifest)["blend"]["ordered"] == self.config.ordered:
            facts["blend"] = before["blend"]
            if "active_days" in before and self.corpus.timeline.period:
                facts["active_days"] = before["active_days"]
            if "history_blends" in before:
                facts["history_blends"] = before["history_blends"]
        return facts

    def _first_cycle(self) -> int:
        return int(np.clip(_FIRST_CYCLE_EVENTS // self.corpus.facts["tokens"], _SHORTEST_CYCLE, _LONGEST_FIRST_CYCLE))

    def total_epochs(self, tuned: int) -> int:
        """A run of one epoch gets a second, since its report must come before it sees the held-out events."""
        if self.config.epochs:
            return max(self.config.epochs, tuned + 1)
        return tuned + max(_SHORTEST_CYCLE, tuned // 2) if tuned else 3 * self._first_cycle()

    def arrays(self, weights: Weights, vocabulary: Vocabulary) -> dict[str, Array]:
        return self._learnt_arrays(weights, vocabulary) | self.log_arrays(vocabulary)

    def _learnt_arrays(self, weights: Weights, vocabulary: Vocabulary) -> dict[str, Array]:
        """The vectors are a copy, at length 1: a row's length only tells how long it has been trained."""
        features, dim = self.layout.parts, weights.dim
        arrays: dict[str, Array] = {"counts": vocabulary.counts}
        if features.names:
            arrays["vectors"] = _normalize(item_vectors(weights.w_in, features.starts, features.rows, dim))
            arrays["feature_vectors"] = weights.w_in[self.layout.words :, :dim].copy()
            arrays |= keys.pack("features", features.names)
        else:
            arrays["vectors"] = _normalize(weights.w_in[:, :dim].copy())
        if self.parent:
            blend_vectors(arrays, self.parent, vocabulary)
            _normalize(arrays["vectors"])
            if features.names:
                blend_parts(arrays["feature_vectors"], self.parent.arrays["feature_vectors"], vocabulary, self.layout)
        if features.names:
            _place_unseen_items(arrays, features)
        return arrays


def _gain(arrays: Mapping[str, Array], cases: Cases, blend: Blend) -> float:
    """The discounted gain of the vectors' own ranking, with no counts and no repeats to hide how they are doing."""
    if not len((cases := cases.subset(np.diff(cases.prefixes.starts) > 0)).targets):
        return 0
    ranker = BlendRanker(arrays, blend)
    lists = ranker.scan(
        ranker.queries(cases.prefixes), min(_DEPTH, ranker.first_unseen), RowFilter(ranker.first_unseen)
    )
    ranks = np.nonzero((lists == cases.targets[:, None]) & (lists >= 0))[1]
    return float((1 / np.log2(ranks + 2)).sum())


def _place_unseen_items(arrays: dict[str, Array], parts: Parts) -> None:
    """Just as an item that joins the catalogue later is placed."""
    items, is_seen = len(arrays["counts"]), arrays["counts"] > 0
    sizes, features = np.diff(parts.starts) - 1, np.delete(parts.rows, parts.starts[:-1]).astype(int) - items
    starts = np.append(0, np.cumsum(sizes))
    arrays |= example_arrays(starts, features, is_seen, len(parts.names))
    arrays["signatures"] = signatures(starts, features)
    is_placed = ~is_seen & (sizes > 0)
    starts = np.append(0, np.cumsum(sizes[is_placed]))
    arrays["vectors"][is_placed] = unseen_vectors(arrays, starts, features[np.repeat(is_placed, sizes)])


def _normalize(vectors: Floats) -> Floats:
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None] + np.float32(1e-30)
    return vectors
