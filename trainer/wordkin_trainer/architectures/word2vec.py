"""Skip-gram and CBOW, with subwords or positions.

Negative sampling leans all rows one way, rare words most, so they crowd every answer. So the mean is taken out of W as
it is published. Scores with W' change by a constant for each context, which `context_bias` takes up.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.errors import BadInput
from wordkin.manifest import Manifest
from wordkin.search.rankers import ContextRanker
from wordkin.text import keys
from wordkin_trainer.architectures.architecture import Architecture
from wordkin_trainer.architectures.blend_fit import usual_blend
from wordkin_trainer.architectures.continuing import blend_parts, blend_rows, blend_vectors
from wordkin_trainer.architectures.holdout import epochs_held_out, hold_out
from wordkin_trainer.architectures.report import report
from wordkin_trainer.architectures.word2vec_picks import pick_floor, pick_options, takes_near_passes
from wordkin_trainer.corpus.vocabulary import Vocabulary
from wordkin_trainer.loop import TrainingLoop
from wordkin_trainer.model.objectives import Hyperparameters, NegativeSampling, Objective, Softmax
from wordkin_trainer.model.parts import NO_PARTS, compose, find_subwords
from wordkin_trainer.model.weights import RowLayout, Weights, word2vec_weights
from wordkin_trainer.sampling.noise import noise_chances
from wordkin_trainer.sampling.windows import WindowSampler, context_chances

_NEAR = 0.4  # the near window, against `window`: 2 for 5
_FEWEST_CENTRED = 1000  # words; the mean of fewer is a part of their meaning
_MOST_CENTRED = 30_000  # the most frequent, so that a long tail of noisy rows doesn't decide the mean
_CHUNK = 4096  # rows, so that no copy of a whole matrix is made


class Word2VecArchitecture(Architecture):
    def pick_for_training(self) -> dict[str, Any]:
        return pick_options(self.corpus, self.parent)

    @cached_property
    def layout(self) -> RowLayout:
        words, parts = self.corpus.vocabulary.words, NO_PARTS
        if self.config.subwords:
            parts = find_subwords(words, inherited=keys.Keys("ngrams", self.parent.arrays).all if self.parent else ())
        return RowLayout(len(words), parts, offsets=2 * self.config.window if self.config.positional else 0)

    def copied_rows(self) -> int:
        for_report = self.layout.input_rows + self.layout.output_rows if self.config.is_log and self.parent else 0
        return for_report + self.layout.words * self.layout.has_parts

    def objective(self, vocabulary: Vocabulary) -> Objective:
        return Softmax() if self.config.objective == "softmax" else NegativeSampling(self.config.negatives or 0)

    def parent_outputs(self) -> Ints:
        """Where the parent's rows of W' are now."""
        return self.corpus.vocabulary.parent_rows

    def spread_over_outputs(self, of_words: Array) -> Array:
        """For each row of a block of W', the sum of a value over the words that it stands for."""
        return of_words

    def first_weights(self) -> Weights:
        config, parent, dim = self.config, self.parent, self.config.dim
        head_start = (
            config.objective == "negative" and not config.subwords and not parent
        )  # subwords score worse for it
        cbow = config.architecture == "cbow"
        weights = word2vec_weights(self.layout, dim, seed=config.seed, cbow=cbow, head_start=head_start)
        if not parent:
            return weights
        if "contexts" in parent.arrays:
            outputs = self.parent_outputs()
            weights.output_blocks[:, outputs] = parent.arrays["contexts"][:, : len(outputs)]
        rows, parts, w_in = self.corpus.vocabulary.parent_rows, self.layout.parts, weights.w_in[:, :dim]
        centre = parent.arrays.get("centre", np.float32(0))
        if parts.names:
            ngrams = w_in[self.layout.words :][: len(parent.arrays["ngram_vectors"])]
            np.add(parent.arrays["ngram_vectors"], centre, out=ngrams)
            # A version stores each word's mean, so its own row is whatever makes up that mean.
            missing = parent.matrix + centre - compose(weights.w_in, parts.starts, parts.rows)[rows, :dim]
            w_in[rows] += missing * np.diff(parts.starts)[rows, None]
        else:
            for start in range(0, len(rows), _CHUNK):
                w_in[rows[start : start + _CHUNK]] = parent.matrix[start : start + _CHUNK] + centre
        return weights

    def _hyperparameters(self, vocabulary: Vocabulary, epochs: int = 1) -> Hyperparameters:
        config = self.config
        has_near_window = config.sample and takes_near_passes(config, config.weight_decay)
        return Hyperparameters(
            objective=self.objective(vocabulary),
            cbow=config.architecture == "cbow",
            near_window=math.ceil(_NEAR * config.window) if has_near_window else 0,
            epochs=epochs,
            **config.model_dump(
                include={"window", "sample", "learning_rate", "weight_decay", "noise_exponent", "seed"}
            ),
        )

    def sampler(self, vocabulary: Vocabulary, epochs: int) -> WindowSampler:
        hyper = self._hyperparameters(vocabulary, epochs)
        return WindowSampler(
            self.own_tokens(), self.layout, hyper, counts=self._drawn(vocabulary), seen=vocabulary.seen
        )

    def _drawn(self, vocabulary: Vocabulary) -> Ints:
        """An item that only held-out events have must still be drawn now and then. An import's unused words must not."""
        return np.maximum(vocabulary.counts, np.minimum(self.corpus.vocabulary.counts, 1))

    def tune(self, loop: TrainingLoop) -> Manifest:
        """There is nothing to pick, but a log gets its report."""
        corpus, weights = self.corpus, loop.weights
        if not self.config.is_log:
            return Manifest()
        if not (holdout := hold_out(corpus.tokens, corpus.facts["tokens"], corpus.timeline)):
            return Manifest(counts_blend=usual_blend(ordered=True, with_vectors=False))
        with holdout.hidden(corpus.tokens, corpus.vocabulary) as vocabulary:
            loop.train(self.sampler(vocabulary, epochs_held_out(self.total_epochs(tuned=0))))
            if self.parent:
                weights = weights._replace(w_in=weights.w_in.copy(), w_out=weights.w_out.copy())
            arrays = self.arrays(weights, vocabulary)
        return report(ContextRanker(arrays), arrays, holdout, corpus, parent=self.parent, live=self.live)

    def total_epochs(self, tuned: int) -> int:
        """A log with one epoch gets a second, since its report must come before it sees the held-out events."""
        return max(self.config.epochs or 1, tuned + 1)

    def train(self, loop: TrainingLoop) -> tuple[dict[str, Array], Manifest]:
        arrays, facts = super().train(loop)
        if not any(facts["loss"]):
            raise BadInput(
                f"No pair of words was left to train on, with sample {self.config.sample:g}. Raise it, or set 0."
            )
        if floor := pick_floor(self.corpus, self.parent):
            facts["floor"] = floor
        return arrays, facts

    def arrays(self, weights: Weights, vocabulary: Vocabulary) -> dict[str, Array]:
        """Most are views of `weights`, which a centre or a parent changes in place."""
        layout, dim = self.layout, weights.dim
        arrays: dict[str, Array] = {
            "vectors": weights.w_in[: layout.words, :dim],
            "counts": vocabulary.counts,
            "contexts": weights.output_blocks,
            "context_bias": self._context_bias(vocabulary),
        }
        if (parts := layout.parts).names:
            arrays["vectors"] = compose(weights.w_in, parts.starts, parts.rows)[:, :dim]
            arrays |= {"ngram_vectors": weights.w_in[layout.words :, :dim], **keys.pack("ngrams", parts.names)}
        if (centre := self._centre(arrays["vectors"])) is not None:
            arrays["centre"] = centre
            for name in {"vectors", "ngram_vectors"} & arrays.keys():  # a word is the mean of its rows
                arrays[name] -= centre
        if self.parent:
            blend_vectors(arrays, self.parent, vocabulary)
            if "contexts" in self.parent.arrays:
                self.blend_contexts(arrays, self.parent.arrays["contexts"], vocabulary)
            if parts.names:
                blend_parts(arrays["ngram_vectors"], self.parent.arrays["ngram_vectors"], vocabulary, layout)
        if centre is not None:
            arrays["context_bias"] += np.vecdot(arrays["contexts"][0], centre)
        if self.config.is_log:
            arrays |= self.log_arrays(vocabulary)
        return arrays

    def blend_contexts(self, arrays: dict[str, Array], inherited: Floats, vocabulary: Vocabulary) -> None:
        outputs = self.parent_outputs()
        seen, whole = (self.spread_over_outputs(counts)[outputs] for counts in (vocabulary.seen, vocabulary.counts))
        for trained, block in zip(arrays["contexts"], inherited, strict=True):
            blend_rows(trained, outputs, block[: len(outputs)], seen=seen, whole=whole)

    def _context_bias(self, vocabulary: Vocabulary) -> Floats:
        """What turns the learnt scores into the log probabilities of the corpus as it was written."""
        counts = self._drawn(vocabulary)
        noise = np.maximum(noise_chances(counts, self.config.noise_exponent), 1e-30)
        # A positional model keeps all of its contexts.
        thinning = (
            0 if self.layout.is_positional else np.log(context_chances(counts, self._hyperparameters(vocabulary)))
        )
        return np.full(len(counts), self.objective(vocabulary).score_shift(noise) - thinning, np.float32)

    def _centre(self, vectors: Floats) -> Floats | None:
        """A run that continues keeps its parent's, or the lack of one, so that words with no new text stay put.

        A positional model has none, since its blocks of W' share one bias.
        """
        config = self.config
        if self.parent:
            return self.parent.arrays["centre"].copy() if "centre" in self.parent.arrays else None
        if config.objective != "negative" or config.is_log or config.positional or len(vectors) < _FEWEST_CENTRED:
            return None
        return vectors[:_MOST_CENTRED].mean(0, dtype=np.float64).astype(np.float32)
