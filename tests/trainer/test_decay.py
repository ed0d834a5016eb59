"""Weight decay, and what else a run picks so that its lists of neighbours read well."""

import numpy as np
import pytest
import torch

from tests.support import SENTENCE, as_log, as_text, browsing, topical, write
from wordkin import import_vectors
from wordkin_trainer.corpus.tokens import LINE_END
from wordkin_trainer.engines.cpu.engines import CpuNegative
from wordkin_trainer.loop import TrainingLoop
from wordkin_trainer.model.network import Word2Vec
from wordkin_trainer.model.objectives import Hyperparameters
from wordkin_trainer.model.weights import RowLayout, word2vec_weights
from wordkin_trainer.sampling.windows import WindowSampler

QUICK = {"dim": 16, "epochs": 2}


def trained(lines, counts, weights, **options):
    tokens = np.pad(lines, ((0, 0), (0, 1)), constant_values=LINE_END).astype(np.int32).ravel()
    seen, hyper = np.bincount(lines.ravel(), minlength=len(counts)), Hyperparameters(window=1, sample=0, **options)
    sampler = WindowSampler(tokens, weights.layout, hyper, counts=counts, seen=seen)
    TrainingLoop(CpuNegative, weights, threads=1).train(sampler)
    return sampler


def test_a_run_ends_at_the_minimum_of_the_loss_and_the_penalty():
    rng = np.random.default_rng(0)
    first = rng.integers(20, size=1500)
    lines = np.column_stack([first, (first + rng.integers(1, 4, size=1500)) % 20])
    weights, counts = word2vec_weights(RowLayout(20), 16, seed=1), np.bincount(lines.ravel())
    sampler = trained(lines, counts, weights, weight_decay=20, epochs=300, learning_rate=0.01)

    pairs = np.zeros((20, 20))
    np.add.at(pairs, tuple(lines.T), 1)
    true, noise = torch.tensor(pairs + pairs.T), torch.tensor(5 * np.outer(counts, sampler.noise))
    network, pull = Word2Vec(*map(torch.tensor, rng.normal(size=(2, 20, 16)) / 4)), torch.full((20,), 20.0).double()
    search = torch.optim.LBFGS(network.parameters(), max_iter=300, line_search_fn="strong_wolfe")

    def loss():
        search.zero_grad()
        scores, softplus = network.w_in @ network.w_out.T, torch.nn.functional.softplus
        total = (true * softplus(-scores) + noise * softplus(scores)).sum() + network.penalty(pull, pull)
        total.backward()
        return total

    search.step(loss)
    expected = (network.w_in @ network.w_out.T).detach().numpy()
    assert np.linalg.norm(weights.w_in @ weights.w_out.T - expected) < 0.03 * np.linalg.norm(expected)


def test_a_word_with_no_new_text_is_not_decayed():
    weights = word2vec_weights(RowLayout(4), 16, seed=1)
    before = weights.w_in.copy()
    trained(np.tile([0, 1], (500, 1)), np.array([900, 500, 300, 5]), weights, weight_decay=20)
    assert np.array_equal(weights.w_in[2:], before[2:])


@pytest.mark.parametrize(
    "options",
    [{}, {"architecture": "cbow"}, {"subwords": True}, {"positional": True}, {"objective": "hierarchical"}],
    ids=str,
)
def test_decay_is_picked_for_text_and_leaves_a_continued_runs_other_words_alone(train, options):
    parent = train(as_text(topical()), **QUICK, **options)
    assert parent.manifest["config"]["weight_decay"] > 0 and "weight_decay" in parent.manifest["picked"]
    continued = train("t0w1 t0w2 zebra\n" * 50, continue_from=parent.ref, epochs=2, promote="never")
    assert continued.manifest["config"]["weight_decay"] == parent.manifest["config"]["weight_decay"]
    assert np.array_equal(continued["t3w7"], parent["t3w7"]) and "floor" in continued.manifest


def test_logs_the_textbook_and_a_plain_parent_get_no_decay(train):
    columns = {"session_column": "session", "item_column": "item"}
    log = train(as_log(browsing(3000)), model="log", architecture="skipgram", **columns, **QUICK)
    plain = train(as_text(topical()), weight_decay=0, **QUICK)
    for model in (log, plain, train(as_text(topical()), continue_from=plain.ref, epochs=1), train(SENTENCE, model="b")):
        assert (model.manifest["config"]["weight_decay"], model.manifest["config"]["negatives"]) == (0, 5)
        assert ("floor" in model.manifest) == model.ref.startswith("default")


def test_token_lists_imports_and_their_continuations_have_no_floor(train, tmp_path):
    lists = train(topical(), model="lists", **QUICK)
    imported = import_vectors(write(tmp_path / "a.txt", "2 2\nt0w1 1 0\nt1w1 0 1\n"), "import")
    assert "floor" not in lists.manifest
    for parent in (lists, imported):
        for _ in range(2):
            parent = train(as_text(topical()), continue_from=parent.ref, epochs=1, promote="never")
            assert "floor" not in parent.manifest
