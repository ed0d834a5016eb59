"""Word2vec, as it is defined: `p(context | word) = softmax(x W W')`, trained with cross-entropy.

This is the reference that the fast engines are tested against, and the engine of the full softmax.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from wordkin_trainer.model.objectives import OUTLIER


class Batch(NamedTuple):
    inputs: Tensor  # rows of W, bag after bag
    input_starts: Tensor  # [bags + 1]
    pair_bags: Tensor  # [pairs]: each pair is a bag ...
    pair_rows: Tensor  # [pairs]: ... and the row of W' that it should predict


class Word2Vec(nn.Module):
    def __init__(self, w_in: Tensor, w_out: Tensor, blocks: int = 1) -> None:
        """`w_in` is W. `w_out` is W' transposed; a positional model has one block of it for each offset."""
        super().__init__()
        self.w_in, self.w_out = nn.Parameter(w_in), nn.Parameter(w_out)
        self.blocks, self.words = blocks, len(w_out) // blocks

    def hidden(self, batch: Batch) -> Tensor:
        """x W: the mean of each bag. As in word2vec, every row of a bag takes the whole gradient of that mean."""
        summed = functional.embedding_bag(
            batch.inputs, self.w_in, batch.input_starts, mode="sum", sparse=True, include_last_offset=True
        )
        return (summed / batch.input_starts.diff()[:, None]).detach() + (summed - summed.detach())

    def softmax_loss(self, batch: Batch) -> Tensor:
        scores = (self.hidden(batch) @ self.w_out.T).unflatten(1, (self.blocks, self.words))
        return -scores.log_softmax(2).flatten(1)[batch.pair_bags, batch.pair_rows].sum()

    def hierarchical_loss(self, batch: Batch) -> Tensor:
        """Each pair is here one turn on a word's way down the tree: `2 * a node + a side`."""
        nodes, sides = batch.pair_rows // 2, batch.pair_rows % 2
        scores = (self.hidden(batch)[batch.pair_bags] * functional.embedding(nodes, self.w_out, sparse=True)).sum(1)
        return functional.binary_cross_entropy_with_logits(scores, sides.to(scores.dtype), reduction="sum")

    def negative_loss(self, batch: Batch, negatives: Tensor, per_pair: int, outlier_weight: float = 1) -> Tensor:
        """Tells each true pair from `per_pair` noise words.

        The bags share the rows `negatives`. Each is weighted so that the expected loss is that of drawing anew for
        every pair. A drawn row that happens to be the true one counts as noise too, which keeps the scores equal to
        log p(context | word) - log noise(context), up to a constant.
        """
        hidden = self.hidden(batch)
        true = (hidden[batch.pair_bags] * functional.embedding(batch.pair_rows, self.w_out, sparse=True)).sum(1)
        noise = hidden @ functional.embedding(negatives, self.w_out, sparse=True).T
        same_block = (batch.pair_rows // self.words)[:, None] == negatives // self.words
        shares = per_pair * same_block / same_block.sum(1, keepdim=True)
        weights = torch.zeros_like(noise).index_add_(0, batch.pair_bags, shares.to(noise.dtype))
        return _logistic_loss(-true, outlier_weight).sum() + (weights * _logistic_loss(noise, outlier_weight)).sum()

    def penalty(self, pull_in: Tensor, pull_out: Tensor) -> Tensor:
        """Weight decay, which is added to the summed loss of each epoch. In a new model, each pull is `weight_decay`."""
        return (pull_in @ self.w_in.square().sum(1) + pull_out @ self.w_out.square().sum(1)) / 2


def _logistic_loss(wrong: Tensor, outlier_weight: float) -> Tensor:
    """-log sigmoid(-wrong). The gradient of a score that is far on the wrong side is weighted by `outlier_weight`."""
    return functional.softplus(torch.where(wrong > OUTLIER, wrong.detach().lerp(wrong, outlier_weight), wrong))
