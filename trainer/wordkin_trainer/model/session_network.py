"""The session model, as it is defined: CBOW over the items so far, with three changes.

- The softmax is sampled. It learns to rank, where negative sampling only learns to separate.
- Scores are cosines times a scale, and W' is W. That keeps a sparse log from being learnt by heart.
- Older items fade.

Plain gradient descent suits it. Each step is square to its row and so lengthens it, and a longer row turns more slowly.
That gives each row the falling rate that Adagrad would.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wordkin_trainer.corpus.tokens import expand
from wordkin_trainer.model.network import Batch
from wordkin_trainer.model.parts import NO_PARTS, Parts


class SessionModel(nn.Module):
    def __init__(self, w: Tensor, bag_weights: Tensor, scale: float, features: Parts = NO_PARTS) -> None:
        """`bag_weights` has a weight for each place of a bag, whose newest item comes first."""
        super().__init__()
        self.w, self.bag_weights, self.scale, self.features = nn.Parameter(w), bag_weights, scale, features

    def unit_vectors(self, items: Tensor) -> Tensor:
        if not self.features.names:
            return functional.normalize(functional.embedding(items, self.w, sparse=True), dim=1)
        each, chosen = np.arange(len(items) + 1, dtype=np.int32), items.cpu().numpy().astype(np.int32)
        parts = expand(each, chosen, self.features.starts, self.features.rows)
        starts, rows = (torch.from_numpy(part).to(items.device, torch.int64) for part in parts)
        weights = (starts.diff() - 1).clamp(1).to(self.w.dtype).rsqrt().repeat_interleave(starts.diff())
        weights[starts[:-1]] = 1  # the item's own row
        summed = functional.embedding_bag(
            rows, self.w, starts[:-1], mode="sum", sparse=True, per_sample_weights=weights
        )
        return functional.normalize(summed, dim=1)

    def session_vectors(self, batch: Batch) -> Tensor:
        bags = torch.repeat_interleave(batch.input_starts.diff())
        places = torch.arange(len(bags), device=bags.device) - batch.input_starts[bags]
        faded = self.unit_vectors(batch.inputs) * self.bag_weights[places, None]
        return functional.normalize(
            faded.new_zeros(len(batch.pair_rows), faded.shape[1]).index_add(0, bags, faded), dim=1
        )

    def loss(self, batch: Batch, negatives: Tensor) -> Tensor:
        """Each bag has one true item. The scores that it learns are log p(item | session) - log noise(item)."""
        sessions = self.scale * self.session_vectors(batch)
        true = (sessions * self.unit_vectors(batch.pair_rows)).sum(1)
        drawn = sessions @ self.unit_vectors(negatives).T
        return (torch.logaddexp(true, drawn.logsumexp(1)) - true).sum()
