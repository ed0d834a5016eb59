from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordkin_trainer.corpus.tokens import DROPPED, LINE_END
from wordkin_trainer.model.objectives import Hyperparameters
from wordkin_trainer.model.weights import RowLayout
from wordkin_trainer.sampling.noise import alias_table, draw_negatives, noise_chances
from wordkin_trainer.sampling.schedule import Schedule, Shard
from wordkin_trainer.sampling.windows import WindowSampler, context_chances, keep_chances


def pairs(tokens, window, seed=0, cuts=(), counts=None, sample=0, cbow=False, positional=False):
    """(input row, output row) for the whole corpus, made shard by shard."""
    tokens = np.array(tokens, np.int32)
    counts = np.ones(max(tokens.max() + 1, 1)) if counts is None else counts
    hyper = Hyperparameters(cbow=cbow, window=window, sample=sample)
    sampler = WindowSampler(tokens, RowLayout(len(counts), offsets=2 * window * positional), hyper, counts=counts)
    edges, found = sorted({0, *(cut % len(tokens) for cut in cuts), len(tokens)}), []
    for start, stop in pairwise(edges):
        made = sampler.examples(Shard(start, stop, seed, rate=0))
        bags, outputs = np.split(made.inputs, made.input_starts[1:-1]), np.split(made.outputs, made.output_starts[1:-1])
        found += [(int(a), int(b)) for bag, own in zip(bags, outputs, strict=True) for a in bag for b in own]
    return found


def over_seeds(*arguments, seeds=60, **options):
    return Counter(pair for seed in range(seeds) for pair in pairs(*arguments, seed=seed, **options))


def test_near_passes_take_turns_with_thinned_ones_and_contexts_are_used_as_often_as_is_claimed():
    rng, zipf = np.random.default_rng(0), 1 / np.arange(1, 201)
    tokens = rng.choice(200, 100_000, p=zipf / zipf.sum()).astype(np.int32)
    counts, hyper = np.bincount(tokens), Hyperparameters(near_window=2, sample=1e-3, epochs=2)
    sampler = WindowSampler(tokens, RowLayout(200), hyper, counts=counts)
    schedule = Schedule(hyper, own_tokens=len(tokens), corpus_tokens=len(tokens))
    shards = schedule.shards(0) + schedule.shards(1)
    assert set(Counter((shard.start, shard.is_near) for shard in shards).values()) == {1}
    contexts = np.zeros(200)
    for shard in shards:
        made = sampler.examples(shard)
        widths = np.diff(made.output_starts)
        assert widths.max() == (4 if shard.is_near else 10)
        assert np.array_equal(made.inputs, tokens[shard.start : shard.stop]) == shard.is_near
        of_rare_centres = np.repeat(made.inputs >= 70, widths)  # which are never thinned out
        contexts += np.bincount(made.outputs[of_rare_centres], minlength=200)
    claimed = counts * context_chances(counts, hyper)
    assert np.allclose(contexts[:10] / contexts.sum(), claimed[:10] / claimed.sum(), rtol=0.08)


def test_the_contexts_of_drink_at_window_two():
    words = ["i", "read", "sci-fi", "books", "and", "drink", "orange", "juice"]
    seen = {words[context] for centre, context in over_seeds(range(8), 2) if words[centre] == "drink"}
    assert seen == {"books", "and", "orange", "juice"}


def test_pairs_never_cross_a_line_end():
    assert set(over_seeds([0, 1, LINE_END, 2, 3, LINE_END] * 40, 5, cuts=[7, 9, 100])) == {
        (0, 1),
        (1, 0),
        (2, 3),
        (3, 2),
    }


@given(st.lists(st.integers(-2, 5), min_size=1, max_size=80), st.lists(st.integers(0, 80), max_size=5), st.booleans())
def test_window_one_gives_every_pair_of_neighbours_wherever_shards_are_cut(tokens, cuts, cbow):
    kept = [token for token in tokens if token != DROPPED]
    expected = [pair for a, b in pairwise(kept) if min(a, b) >= 0 for pair in ((a, b), (b, a))]
    assert Counter(pairs(tokens, 1, cuts=cuts, cbow=cbow)) == Counter(expected)


@pytest.mark.parametrize("window", [5, 40])
def test_windows_shrink_as_in_word2vec(window):
    seen = over_seeds(range(101), window, seeds=1500, cuts=[48, 52])
    for distance in (1, window // 2, window, window + 1):
        for context in (50 - distance, 50 + distance):
            assert seen[50, context] / 1500 == pytest.approx((window - distance + 1) / window, abs=0.04)


def test_a_positional_model_keeps_the_offsets_of_the_text():
    # The blocks of W' are for the offsets -2, -1, 1 and 2, and there are 3 words.
    assert set(over_seeds([0, DROPPED, 1, 2], 2, positional=True)) == {
        (0, 3 * 3 + 1),
        (1, 0),
        (1, 2 * 3 + 2),
        (2, 3 + 1),
    }


def test_subsampling_keeps_each_word_as_often_as_gensim_does():
    from gensim.models import Word2Vec

    counts = {"a": 9000, "b": 900, "c": 90, "d": 10}
    theirs = Word2Vec(min_count=1, sample=1e-3)
    theirs.build_vocab_from_freq(counts)
    chances = keep_chances(np.array(list(counts.values())), 1e-3)
    assert chances == pytest.approx(theirs.wv.expandos["sample_int"] / 2**32, rel=1e-6)
    centres = Counter(
        centre for centre, _ in pairs([0, 1, 2, 3] * 20_000, 1, counts=np.array(list(counts.values())), sample=1e-3)
    )
    assert [centres[word] / 40_000 for word in range(4)] == pytest.approx(chances, rel=0.1)


@pytest.mark.parametrize("exponent", [0.75, 0, -0.5])
def test_negatives_follow_the_noise_distribution(exponent):
    counts = np.array([5000, 700, 300, 20, 20, 1])
    drawn = draw_negatives(alias_table(noise_chances(counts, exponent)), 10_000, 32, 1, 7)
    assert np.bincount(drawn.ravel()) / drawn.size == pytest.approx(
        counts**exponent / (counts**exponent).sum(), abs=0.004
    )
