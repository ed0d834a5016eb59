"""What a run's corpus and options make of the model, its sampler and its training loop."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from wordkin.arrays import Floats, Ints
from wordkin.config import TrainConfig
from wordkin.system.limits import check_memory
from wordkin.text.keys import Keys
from wordkin.version import Version
from wordkin_trainer.checkpoint import Checkpoint
from wordkin_trainer.corpus.prepare import PreparedCorpus, is_log
from wordkin_trainer.corpus.tokens import LINE_END
from wordkin_trainer.corpus.vocabulary import Vocabulary
from wordkin_trainer.distributed.group import ProcessGroup
from wordkin_trainer.engines.base import Engine
from wordkin_trainer.loop import TrainingLoop
from wordkin_trainer.memory import peak_memory
from wordkin_trainer.meter import Report
from wordkin_trainer.model.features import item_parts
from wordkin_trainer.model.hyperparameters import Hyperparameters
from wordkin_trainer.model.layout import RowLayout
from wordkin_trainer.model.objectives import Hierarchical, NegativeSampling, Objective, SampledSoftmax, Softmax
from wordkin_trainer.model.parent import inherit
from wordkin_trainer.model.subwords import NO_SUBWORDS, find_subwords
from wordkin_trainer.model.tree import huffman_tree
from wordkin_trainer.model.weights import initial_weights
from wordkin_trainer.sampling.examples import keep_chances
from wordkin_trainer.sampling.sampler import Sampler

_SESSION_NOISE_EXPONENT = 0.5  # the best of 0, 0.5 and 0.75 over three logs
Kind = TypeVar("Kind", bound=Sampler)


def objective_of(config: TrainConfig) -> Objective:
    if config.architecture == "session":
        return SampledSoftmax()
    objectives = NegativeSampling(config.negatives), Softmax(), Hierarchical()
    return next(objective for objective in objectives if objective.name == config.objective)


@dataclass
class Setup:
    corpus: PreparedCorpus
    parent: Version | None
    engine_type: type[Engine]
    group: ProcessGroup
    checkpoint: Callable[[str], Checkpoint]  # for the loop of that name
    report: Report

    @cached_property
    def layout(self) -> RowLayout:
        config, words, subwords = self.corpus.config, self.corpus.vocabulary.words, NO_SUBWORDS
        if config.subwords:
            subwords = find_subwords(words, inherited=Keys("ngrams", self.parent.arrays).all if self.parent else ())
        if self.corpus.features:
            subwords = item_parts(words, self.corpus.features)
        offsets = 2 * config.window if config.positional else 0
        tree = None
        if config.objective == "hierarchical":
            links = self.parent.arrays.get("tree") if self.parent else None
            tree = huffman_tree(self._thinned(self.corpus.vocabulary.counts), links, self.corpus.vocabulary.parent_rows)
        is_tied = config.architecture == "session"
        return RowLayout(len(words), subwords=subwords, offsets=offsets, is_tied=is_tied, tree=tree)

    def _thinned(self, counts: Ints) -> Floats:
        """The counts as subsampling leaves them."""
        return counts * keep_chances(self.corpus.vocabulary.counts, self.corpus.config.sample or 0) + 0.01

    def loop(self, name: str = "") -> TrainingLoop:
        """With weights of its own: new ones, the parent's, or those of its checkpoint."""
        config = self.corpus.config
        what = f"A model of {self.layout.words:,} words and dim {config.dim}"
        distinct, ranks = self.corpus.facts["distinct"], self.group.size
        needed = peak_memory(self.layout, config.dim, distinct=distinct, is_log=is_log(config), ranks=ranks)
        check_memory(what, needed, "Lower dim, or set max_vocab or min_count.")
        weights = initial_weights(
            self.layout,
            config.dim,
            seed=config.seed,
            architecture=config.architecture or "skipgram",
            head_start=config.objective == "negative" and not self.parent,
        )
        if self.parent:
            inherit(weights, self.parent, self.corpus.vocabulary)
        return TrainingLoop(
            self.engine_type,
            weights,
            threads=self.group.threads(config.threads),
            group=self.group,
            checkpoint=self.checkpoint(name),
            report=self.report,
        )

    def sampler(self, kind: type[Kind], vocabulary: Vocabulary, epochs: int | None = None) -> Kind:
        config, tokens = self.corpus.config, self.corpus.tokens
        plain = config.model_dump(include=set(Hyperparameters._fields) - {"objective"}, exclude_none=True)
        if epochs:
            plain["epochs"] = epochs
        hyper = Hyperparameters(objective=objective_of(config), **plain)
        if config.architecture == "session":
            hyper = hyper._replace(noise_exponent=_SESSION_NOISE_EXPONENT)
        if tree := self.layout.tree:
            mean_turns = float(np.average(np.diff(tree.starts), weights=self._thinned(vocabulary.seen)))
            hyper = hyper._replace(objective=Hierarchical(mean_turns))
        if is_log(config) and self.group.size > 1:
            tokens = _own_sessions(tokens, self.group)
        # An item that only held-out events have must still be drawn now and then. One that has features must not: with
        # no events to pull it back, it would push them away from every session. Nor must an import's unused words.
        least = np.minimum(self.corpus.vocabulary.counts, 1)
        if self.corpus.features:
            least *= np.diff(self.layout.subwords.starts) == 1
        return kind(tokens, self.layout, hyper, counts=np.maximum(vocabulary.counts, least), seen=vocabulary.seen)


def _own_sessions(tokens: Ints, group: ProcessGroup) -> Ints:
    """The ranks take sessions in turn."""
    is_end = tokens == LINE_END
    return np.append(tokens[(np.cumsum(is_end) - is_end) % group.size == group.rank], np.int32(LINE_END))
