"""Word2vec with the hierarchical softmax. The rows of W' are the nodes of a tree, and one is left over."""

from functools import cached_property
from typing import Any

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin_trainer.architectures.word2vec import Word2VecArchitecture
from wordkin_trainer.corpus.vocabulary import Vocabulary
from wordkin_trainer.model.objectives import Hierarchical
from wordkin_trainer.model.tree import Tree, huffman_tree
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.windows import keep_chances

_FITTED_WORDS = 20_000


class HierarchicalArchitecture(Word2VecArchitecture):
    def pick_for_training(self) -> dict[str, Any]:
        picks = super().pick_for_training()
        return picks | {"learning_rate": picks["learning_rate"] / 2}

    @cached_property
    def _tree(self) -> Tree:
        vocabulary, links = self.corpus.vocabulary, self.parent.arrays.get("tree") if self.parent else None
        return huffman_tree(self._thinned(vocabulary.counts), links, vocabulary.parent_rows)

    def _thinned(self, counts: Ints) -> Floats:
        """The counts as subsampling leaves them."""
        return counts * keep_chances(self.corpus.vocabulary.counts, self.config.sample or 0) + 0.01

    def objective(self, vocabulary: Vocabulary) -> Hierarchical:
        mean_turns = np.average(np.diff(self._tree.starts), weights=self._thinned(vocabulary.seen))
        return Hierarchical(self._tree, float(mean_turns))

    def parent_outputs(self) -> Ints:
        return self._tree.parent_nodes

    def spread_over_outputs(self, of_words: Array) -> Array:
        return self._tree.spread_over_nodes(of_words)

    def arrays(self, weights: Weights, vocabulary: Vocabulary) -> dict[str, Array]:
        return super().arrays(weights, vocabulary) | {"tree": self._tree.links}

    def blend_contexts(self, arrays: dict[str, Array], inherited: Floats, vocabulary: Vocabulary) -> None:
        super().blend_contexts(arrays, inherited, vocabulary)
        if len(self._tree.parent_nodes):
            _refit_graft(arrays, self._tree, vocabulary)


def _refit_graft(arrays: dict[str, Array], tree: Tree, vocabulary: Vocabulary) -> None:
    """The nodes above the parent's tree have seen only the new text, so they would send every word to the new words.

    Each is fitted again by least squares, counting a word's earlier occurrences as having gone the parent's way.
    """
    rows = np.union1d(np.arange(len(vocabulary.seen))[:_FITTED_WORDS], np.argsort(-vocabulary.seen)[:_FITTED_WORDS])
    vectors, nodes = arrays["vectors"][rows].astype(float), arrays["contexts"][0]
    share, link = vocabulary.seen[rows] / np.maximum(vocabulary.counts[rows], 1), tree.links[tree.parent_nodes[0]]
    while link >= 0:
        node, sign = link >> 1, 2 * (link & 1) - 1
        to_new_words = np.clip(share * np.exp(-np.logaddexp(0, sign * vectors @ nodes[node])), 1e-3, 1 - 1e-3)
        nodes[node] = sign * np.linalg.lstsq(vectors, np.log(1 / to_new_words - 1))[0]
        link = tree.links[node]
