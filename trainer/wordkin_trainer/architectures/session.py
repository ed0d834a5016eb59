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
from wordkin.search.unseen_items import example_arrays, unseen_vectors
from wordkin.tables.table import Tally
from wordkin.text import keys
from wordkin_trainer.architectures.architecture import Architecture
from wordkin_trainer.architectures.blend_fit import fit_blend, usual_blend
from wordkin_trainer.architectures.continuing import blend_parts, blend_vectors
from wordkin_trainer.architectures.holdout import epochs_held_out, hold_out, report_with_baselines
from wordkin_trainer.corpus.followers import log_arrays
from wordkin_trainer.corpus.ids import EncodedCorpus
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
    def pick_for_reading(corpus: EncodedCorpus, tally: Tally) -> dict[str, Any]:
        events = int(corpus.counts.sum())
        sessions = len(corpus.tokens) - events  # each has a line end
        return {
            # An item with no vector can't be recommended, and counts help where vectors can't.
            "min_count": pick_min_count(corpus.counts, wanted=1),
            # Unless most events have the time of the one before them.
            "ordered": 2 * tally.same_time <= max(0, events - sessions),
        }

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
        start = usual_blend(ordered=ordered, with_vectors=True)
        if self.parent and self.parent.manifest["blend"]["ordered"] == ordered:
            start = self.parent.manifest["blend"]
        if asked == 1 or not (holdout := hold_out(corpus.tokens, corpus.facts["tokens"])):
            return Manifest(blend=start, counts_blend=usual_blend(ordered=ordered, with_vectors=False))
        ends = [epochs_held_out(asked)] if asked else [self._first_cycle() << cycle for cycle in range(_MOST_CYCLES)]
        gains = loop.history.findings.setdefault("gains", [])
        with holdout.hidden(corpus.tokens, corpus.vocabulary) as vocabulary:
            counted = log_arrays(corpus.tokens, vocabulary, self.parent, ordered=ordered)
            for cycle in range(len(gains), len(ends)):
                loop.train(self.sampler(vocabulary, ends[cycle]), first_epoch=ends[cycle - 1] if cycle else 0)
                arrays = {}  # the last cycle's go first, as they are large
                arrays = counted | self._learnt_arrays(loop.weights, vocabulary)
                arrays |= codes.build(arrays["vectors"])
                gains.append(_gain(arrays, holdout.tuning, start))
                if cycle and gains[-1] <= _WORTHWHILE * gains[-2]:
                    break
        blend = fit_blend(arrays, holdout.tuning, start)
        report = report_with_baselines(BlendRanker(arrays, blend), arrays, holdout, ordered=ordered)
        return Manifest(blend=blend) | report

    def _first_cycle(self) -> int:
        return int(np.clip(_FIRST_CYCLE_EVENTS // self.corpus.facts["tokens"], _SHORTEST_CYCLE, _LONGEST_FIRST_CYCLE))

    def total_epochs(self, tuned: int) -> int:
        return self.config.epochs or (tuned + max(_SHORTEST_CYCLE, tuned // 2) if tuned else 3 * self._first_cycle())

    def arrays(self, weights: Weights, vocabulary: Vocabulary) -> dict[str, Array]:
        arrays = self._learnt_arrays(weights, vocabulary)
        return arrays | log_arrays(self.corpus.tokens, vocabulary, self.parent, ordered=bool(self.config.ordered))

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
    if not len(cases.targets):
        return 0
    ranker = BlendRanker(arrays, blend)
    lists = ranker.scan(cases.prefixes, min(_DEPTH, ranker.first_unseen), RowFilter(ranker.first_unseen))
    ranks = np.nonzero((lists == cases.targets[:, None]) & (lists >= 0))[1]
    return float((1 / np.log2(ranks + 2)).sum())


def _place_unseen_items(arrays: dict[str, Array], parts: Parts) -> None:
    """Just as an item that joins the catalogue later is placed."""
    items, is_seen = len(arrays["counts"]), arrays["counts"] > 0
    sizes, features = np.diff(parts.starts) - 1, np.delete(parts.rows, parts.starts[:-1]).astype(int) - items
    arrays |= example_arrays(np.append(0, np.cumsum(sizes)), features, is_seen, len(parts.names))
    is_placed = ~is_seen & (sizes > 0)
    starts = np.append(0, np.cumsum(sizes[is_placed]))
    arrays["vectors"][is_placed] = unseen_vectors(arrays, starts, features[np.repeat(is_placed, sizes)])


def _normalize(vectors: Floats) -> Floats:
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None] + np.float32(1e-30)
    return vectors
