"""What a kind of model must supply, and the course that every run takes."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from wordkin.arrays import Array, Ints
from wordkin.config import TrainConfig
from wordkin.manifest import Manifest
from wordkin.system.limits import check_memory
from wordkin.system.simd import LANES
from wordkin.version import Version
from wordkin_trainer.corpus.followers import log_arrays
from wordkin_trainer.corpus.ids import EncodedCorpus
from wordkin_trainer.corpus.logs import Timeline, without_reloads
from wordkin_trainer.corpus.prepare import PreparedCorpus, pick_for_words
from wordkin_trainer.corpus.tokens import LINE_END
from wordkin_trainer.corpus.vocabulary import Vocabulary
from wordkin_trainer.loop import TrainingLoop
from wordkin_trainer.model.weights import RowLayout, Weights
from wordkin_trainer.ranks import ProcessGroup
from wordkin_trainer.sampling.sampler import Sampler

# A run's peak memory in bytes, leaving out mapped files. The `memory` benchmark holds these against real runs.
_PROCESS, _FOR_EACH_DIMENSION = 140e6, 200e3  # Python and its libraries; the gate's samples
_DISTINCT, _WORD, _PART, _FOLLOWERS = 130, 330, 200, 150  # for each
_LOG_READER = 70e6


class Architecture(ABC):
    unused_options: ClassVar[tuple[str, ...]] = ()  # which its manifest leaves out

    def __init__(
        self, corpus: PreparedCorpus, parent: Version | None, group: ProcessGroup, live: Version | None = None
    ) -> None:
        """A model of a log plays a match against the `live` version."""
        self.corpus, self.parent, self.group, self.live = corpus, parent, group, live
        self.config = corpus.config.with_defaults(self.pick_for_training())

    @staticmethod
    def objective_name(config: TrainConfig) -> str:
        """By which its engine is chosen."""
        return config.objective

    @staticmethod
    def pick_for_reading(corpus: EncodedCorpus, config: TrainConfig, timeline: Timeline) -> dict[str, Any]:
        """Values for unset options that the vocabulary rests on."""
        return pick_for_words(corpus, config, timeline)

    @abstractmethod
    def pick_for_training(self) -> dict[str, Any]:
        """Values for the other unset options."""

    @cached_property
    @abstractmethod
    def layout(self) -> RowLayout: ...

    @abstractmethod
    def copied_rows(self) -> int:
        """The rows that `arrays` needs room for, beside the weights."""

    @abstractmethod
    def first_weights(self) -> Weights:
        """Random, but for what the parent has learnt."""

    @abstractmethod
    def sampler(self, vocabulary: Vocabulary, epochs: int) -> Sampler:
        """For a cycle that ends after so many `epochs` of the run."""

    @abstractmethod
    def tune(self, loop: TrainingLoop) -> Manifest:
        """Trains any cycles that leave held-out events aside, and returns what those events showed."""

    @abstractmethod
    def total_epochs(self, tuned: int) -> int:
        """Given those that `tune` took."""

    @abstractmethod
    def arrays(self, weights: Weights, vocabulary: Vocabulary) -> dict[str, Array]:
        """Those of a version."""

    def train(self, loop: TrainingLoop) -> tuple[dict[str, Array], Manifest]:
        """In each cycle the rate falls to zero. The last one takes in the whole corpus, and for text is the only one."""
        findings, vocabulary = loop.history.findings, self.corpus.vocabulary
        if "facts" not in findings:
            findings["facts"] = self.tune(loop)
            findings["tuned_epochs"] = len(loop.history.losses)
        tuned = findings["tuned_epochs"]
        loop.train(self.sampler(vocabulary, self.total_epochs(tuned)), first_epoch=tuned)
        return self.arrays(loop.weights, vocabulary), loop.facts | findings["facts"]

    def own_tokens(self) -> Ints:
        """This rank's share. Text was shared out as it was read, and a log's sessions are taken in turn."""
        tokens, group = self.corpus.tokens, self.group
        if self.config.is_log:
            tokens = without_reloads(tokens, self.config.ordered is not False)
        if not self.config.is_log or group.size == 1:
            return tokens
        is_end = tokens == LINE_END
        return np.append(tokens[(np.cumsum(is_end) - is_end) % group.size == group.rank], np.int32(LINE_END))

    def log_arrays(self, vocabulary: Vocabulary) -> dict[str, Array]:
        ordered = self.config.ordered is not False
        return log_arrays(self.corpus.tokens, vocabulary, self.parent, self.corpus.timeline, ordered=ordered)

    def require_memory(self) -> None:
        layout, dim, is_log = self.layout, self.config.dim, self.config.is_log
        copies = 1 if self.group.size == 1 else 2  # a rank measures its changes from a copy
        rows = copies * (layout.input_rows + layout.output_rows) + self.copied_rows()
        needed = _PROCESS + _FOR_EACH_DIMENSION * dim + _LOG_READER * is_log + rows * 4 * -(-dim // LANES) * LANES
        needed += self.corpus.facts["distinct"] * _DISTINCT + len(layout.parts.names) * _PART
        needed += layout.words * (_WORD + _FOLLOWERS * is_log)
        what = f"A model of {layout.words:,} words and dim {dim}"
        check_memory(what, needed, "Lower dim, or set max_vocab or min_count.")
