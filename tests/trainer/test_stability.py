"""What keeps a step stable, at rates where it matters: damping, the step limit, and the ranks' combined change."""

import numpy as np
import pytest
import torch

from tests.harness.parity import one_shard
from wordkin import BadInput
from wordkin_trainer.distributed.exchange import sum_scale
from wordkin_trainer.engines.autograd import AutogradNegative
from wordkin_trainer.engines.cpu.engines import CpuNegative
from wordkin_trainer.engines.tiling import MAX_STEP, plan_tiles
from wordkin_trainer.loop import TrainingLoop
from wordkin_trainer.model.objectives import Hyperparameters, NegativeSampling, Softmax
from wordkin_trainer.model.weights import RowLayout, word2vec_weights
from wordkin_trainer.sampling.sampler import Examples, RowUsage
from wordkin_trainer.sampling.windows import WindowSampler


def damping(share, in_flight=32, **options):
    usage = RowUsage(examples=1e6, pairs_per_example=5, input_share=share, output_share=share)
    weights = word2vec_weights(RowLayout(len(share)), 16, seed=0)
    return plan_tiles(weights, Hyperparameters(**options), usage, size=32, in_flight=in_flight).damp_in


def test_a_busy_row_is_damped_until_its_steps_at_once_add_up_to_one():
    # Half of 32 examples have it, and each has 5 pairs with 4 negatives: 0.1 * 5 * sqrt(4) * (1 + 16) steps' worth.
    share = np.array([0.5, *[0.5 / 1000] * 1000])
    assert damping(share, objective=NegativeSampling(4), learning_rate=0.1)[0] == pytest.approx(1 / 17)
    assert damping(share, 3200, objective=NegativeSampling(4), learning_rate=0.1)[0] == pytest.approx(1 / 1601)


def test_at_a_low_rate_a_row_sixteen_times_as_frequent_learns_half_as_fast_and_the_noise_is_unchanged():
    share = np.array([16] * 10 + [1] * 160) / 320
    rates = damping(share, learning_rate=1e-4)
    assert rates[0] / rates[-1] == pytest.approx(0.5) and share @ rates**2 == pytest.approx(1)
    assert set(damping(share, learning_rate=1e-4, objective=Softmax())) == {1}


@pytest.mark.parametrize("engine_type", [CpuNegative, AutogradNegative])
def test_a_step_that_would_be_longer_is_cut_to_the_limit(engine_type):
    engine, weights, _, _ = one_shard(engine_type, 16, 200, rate=1e-4)  # so that nothing is damped
    before = [matrix.copy() for matrix in weights.matrices]
    word, context = np.array([0], np.int32), np.array([1], np.int32)
    negatives = np.arange(2, 2 + engine.tiling.shared, dtype=np.int32)[None]
    one = np.array([0, 1], np.int32)
    engine.train(Examples(one, word, one, context), negatives, rate=1e4)
    moved_in, moved_out = (
        np.linalg.norm(now - then, axis=1) for now, then in zip(weights.matrices, before, strict=True)
    )
    assert [moved_in[0], *moved_out[negatives[0]]] == pytest.approx([MAX_STEP] * (1 + negatives.size), rel=1e-3)


@pytest.mark.parametrize("ranks", [2, 8])
@pytest.mark.parametrize("x", [0.001, 0.3, 2, 15])
def test_the_scaled_sum_of_the_ranks_changes_is_what_their_steps_in_turn_would_give(ranks, x):
    def descend(position, steps=10_000):
        for _ in range(steps):
            position -= x / steps * position  # down position^2 / 2
        return position

    in_turn = 1.0
    for _ in range(ranks):
        in_turn = descend(in_turn)
    summed = ranks * (descend(1.0) - 1)
    assert summed * sum_scale(torch.tensor(float(x)), ranks).item() == pytest.approx(in_turn - 1, rel=1e-3)


@pytest.mark.parametrize("row", [0, 2], ids=["a row that is trained", "one that is not"])
def test_a_run_that_diverges_is_an_error(row):
    layout, tokens = RowLayout(3), np.array([0, 1] * 50, np.int32)
    weights = word2vec_weights(layout, 16, seed=0)
    weights.w_in[row] = np.nan
    sampler = WindowSampler(tokens, layout, Hyperparameters(sample=0), counts=np.array([50, 50, 1]))
    with pytest.raises(BadInput, match=r"diverged at learning_rate 0\.05"):
        TrainingLoop(CpuNegative, weights, threads=1).train(sampler)
