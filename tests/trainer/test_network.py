import numpy as np
import pytest
import torch

from wordkin_trainer.model.network import Batch, Word2Vec


def one_bag(inputs, outputs):
    return Batch(
        torch.tensor(inputs),
        torch.tensor([0, len(inputs)]),
        torch.zeros(len(outputs), dtype=int),
        torch.tensor(outputs),
    )


def test_the_textbook_scores_give_the_textbook_loss():
    scores = torch.tensor([1.0, 5.6, -2.4, 5.3, 6.1, 7.4, 3.0, 3.5])
    network, books, read, drink = Word2Vec(torch.ones(8, 1), scores[:, None]), 3, 1, 5
    losses = np.array([network.softmax_loss(one_bag([books], [word])).item() for word in range(8)])
    assert losses.argmin() == drink
    assert np.exp(-losses[[drink, read]]) == pytest.approx([0.627, 0.1037], abs=5e-4)
    assert losses[read] == pytest.approx(2.267, abs=1e-3)


def test_shared_negatives_have_word2vecs_expected_loss():
    rng = np.random.default_rng(0)
    w_in, w_out = rng.normal(size=(2, 6, 4))
    hidden = w_in[[1, 4]].mean(0)
    each_pair = [
        np.log1p(np.exp(-hidden @ w_out[row])) + 5 * np.log1p(np.exp(w_out @ hidden)).mean() for row in (0, 2, 3)
    ]
    loss = Word2Vec(torch.tensor(w_in), torch.tensor(w_out)).negative_loss(
        one_bag([1, 4], [0, 2, 3]), torch.arange(6), 5
    )
    assert loss.item() == pytest.approx(sum(each_pair))
