"""The hierarchical softmax, by autograd."""

from torch import Tensor

from wordkin.arrays import Ints
from wordkin_trainer.corpus.tokens import expand
from wordkin_trainer.engines.autograd.base import AutogradEngine
from wordkin_trainer.model.network import Batch, Word2Vec
from wordkin_trainer.model.tree import Tree
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.examples import Examples


def as_turns(examples: Examples, tree: Tree) -> Examples:
    starts, turns = expand(examples.output_starts, examples.outputs, tree.starts, tree.turns)
    return examples._replace(output_starts=starts, outputs=turns)


class AutogradHierarchical(AutogradEngine):
    def make_network(self, weights: Weights) -> Word2Vec:
        assert weights.layout.tree
        self._tree = weights.layout.tree
        return super().make_network(weights)

    def train(self, examples: Examples, negatives: Ints, rate: float) -> float:
        return super().train(as_turns(examples, self._tree), negatives, rate)

    def loss(self, batch: Batch, negatives: Tensor) -> Tensor:
        return self.network.hierarchical_loss(batch)
