"""Each kind of model, trained from text to a version."""

import heapq
import unicodedata
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

import wordkin
from tests.support import SENTENCE, as_text, topical, words_of
from tests.trainer.reading import counts, lines_of, read
from wordkin.queries import answers
from wordkin.search.hierarchical import log_probabilities
from wordkin.text.subwords import ngrams
from wordkin.text.tokenizer import Tokenizer
from wordkin_trainer.model.tree import huffman_tree
from wordkin_trainer.sampling.windows import keep_chances

KINDS = [
    {},
    {"engine": "torch"},
    {"architecture": "cbow"},
    {"positional": True},
    {"subwords": True},
    {"objective": "softmax"},
    {"objective": "hierarchical"},
    {"objective": "hierarchical", "architecture": "cbow", "engine": "torch"},
    {"objective": "softmax", "architecture": "cbow"},
]


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_every_kind_of_model_finds_planted_topics(train, options):
    model = train(topical(10_000), epochs=5, **options)
    found = [(word, other) for word, _ in model.words() for other in words_of(model.neighbors(word))]
    assert np.mean([word[:2] == other[:2] for word, other in found]) > 0.95
    assert len(model.manifest["loss"]) == 5 and model.manifest["loss"][-1] < model.manifest["loss"][0]


def test_one_sentence_trains_with_no_options_and_the_picks_are_recorded(train):
    model = train(SENTENCE)
    assert model.vector("Juice").shape == (100,)
    assert {"epochs", "min_count", "sample"} <= set(model.manifest["picked"])
    assert (model.manifest["config"]["min_count"], model.manifest["config"]["sample"]) == (1, 0)


def test_fifty_thousand_tokens_give_a_useful_model_with_no_options(train):
    rng, zipf = np.random.default_rng(0), 1 / np.arange(1, 41)
    lines = [
        [f"t{topic}w{word}" if rng.random() < 0.5 else f"the{word}" for word in rng.choice(40, 10, p=zipf / zipf.sum())]
        for topic in rng.integers(30, size=5000)
    ]
    model = train(lines)
    found = [(f"t{topic}w", other) for topic in range(30) for other in words_of(model.neighbors(f"t{topic}w3"))]
    assert np.mean([other.startswith(topic) for topic, other in found]) > 0.9


def test_the_end_of_one_very_long_line_is_trained(train):
    filler = [word for line in topical(100_000) for word in line]
    model = train(" ".join(filler + ["salt", "pepper"] * 100), epochs=3, sample=0)
    assert set(words_of(model.context("salt", k=2))) == {"salt", "pepper"}


def test_the_textbook_positional_network_knows_each_offset(train):
    model = train(SENTENCE, objective="softmax", positional=True, dim=3, window=2)
    assert [model.context("books", offset)[0].word for offset in (-2, -1, 1, 2)] == ["read", "sci-fi", "and", "drink"]
    with pytest.raises(wordkin.BadInput, match="offsets from -2 to 2"):
        model.context("books", 3)


def test_the_softmax_refuses_a_large_vocabulary(train):
    with pytest.raises(wordkin.BadInput, match=r"20,000 words.*`negative`"):
        train([list(map(str, range(20_001)))], objective="softmax", min_count=1)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sample": 0},
        {"noise_exponent": 0, "sample": 0},
        {"positional": True, "sample": 0.02},
        {"objective": "softmax", "epochs": 3},
    ],
    ids=str,
)
def test_context_probabilities_are_the_corpuss_own(train, options):
    rng = np.random.default_rng(1)
    follows = rng.dirichlet(3 / np.arange(1, 9), 8)
    lines = [[f"a{a}", f"b{rng.choice(8, p=follows[a])}"] for a in rng.choice(8, 30_000, p=np.arange(1, 9) / 36)]
    model = train(lines, **{"window": 1, "epochs": 20, **options})
    for word in ("a3", "a7"):
        seen = Counter(b for a, b in lines if a == word)
        expected = model.context(word, 1 if "positional" in options else None, k=100)
        assert sum(score for _, score in expected) == pytest.approx(1, abs=1e-4)
        assert max(abs(score - seen[other] / seen.total()) for other, score in expected) < 0.04


def test_a_word_never_seen_is_composed_in_every_query(train):
    model = train(as_text(topical(10_000)), subwords=True, epochs=5, stop_words=["t1w1"])
    assert "t2w99" not in model and model.composed(["t2w99", "t2w1"]) == ["t2w99"] and model.count("t2w99") == 0
    assert {word[:2] for word in words_of(model.neighbors("T2W99"))} == {"t2"}
    assert model.similarity("t2w99", "t2w1") > model.similarity("t2w99", "t3w1")
    assert model.odd_one_out(["t2w99", "t2w3", "t0w1"])[0].word == "t0w1"
    assert model.analogy("t0w1", "t0w2", "t2w99")[0].word[:2] == model.context("t2w99")[0].word[:2] == "t2"
    assert model.embed("t2w99") == pytest.approx(
        model.vector("t2w99") / np.linalg.norm(model.vector("t2w99")), abs=1e-6
    )
    assert [entry["reason"] for entry in model.unknown(["t1w1", "zzz"])] == ["stop_word", "not_in_vocabulary"]


def test_ngrams_are_fasttexts_and_hangul_is_cut_into_jamo():
    from gensim.models.fasttext_inner import compute_ngrams

    assert set(ngrams("wörter")) == set(compute_ngrams("wörter", 3, 6))
    assert unicodedata.normalize("NFD", "<먹") in set(ngrams("먹다")) & set(ngrams("먹었다"))


def with_phrases():
    lines = topical(10_000)
    for at, line in enumerate(lines[::3]):
        line.insert(at % 10, "New York City" if at % 3 else "New York")
    return as_text(lines)


def test_phrases_become_tokens_that_queries_find_as_typed(train):
    model = train(with_phrases(), phrases=True, epochs=2)
    assert {word for word, _ in model.words() if "_" in word} == {"new_york", "new_york_city"}
    assert (model.count("New York City"), model.count("new  york")) == (222, 112)
    assert model.ids("New York City!") == [model.keys.index("new_york_city")]
    assert model.embed("New York City!") == pytest.approx(model.embed([["new_york_city"]])[0])
    continued = train("we like new york city\n", continue_from="default")
    assert continued.count("new york city") == 223


def test_phrases_lose_no_token_and_never_cross_a_line_end(tmp_path):
    text = with_phrases() + "t0w1 hong\nkong t0w2\n" * 50
    corpus = read(tmp_path, text, phrases=True)
    assert as_text(lines_of(corpus)).replace("_", " ") == text.lower()
    assert counts(corpus) == Counter(word for line in lines_of(corpus) for word in line)
    assert not any("hong_kong" in word for word in counts(corpus))


def with_function_words():
    """`of`, `we` and `have` are everywhere, and `we have` is far commoner than chance."""
    rng, lines = np.random.default_rng(0), []
    for at in range(2000):
        line = [f"w{word}" for word in rng.integers(2000, size=10)]
        for words in ("of", "we have" if at % 3 == 0 else "we" if at % 3 == 1 else "have", "we" if at % 4 else "have"):
            line.insert(rng.integers(len(line)), words)
        lines.append([*line, "bank of america"] if at % 100 == 0 else line)
    return as_text(lines) + "we have\n" * 600


def test_frequent_words_stand_inside_a_phrase_and_not_at_its_ends(train):
    model = train(with_function_words(), phrases=True, epochs=1, dim=8)
    assert [(word, count) for word, count in model.words() if "_" in word] == [("bank_of_america", 20)]
    continued = train("the bank of america is a bank\n", continue_from="default")
    assert continued.count("Bank of America") == 21


def test_a_run_that_continues_older_rules_reads_text_by_them(tmp_path):
    text = "we have\nwe x\nx have\nwe y\ny have\n" * 5 + "1,000 country-\nmen\n" + as_text(topical(2000))
    assert {"1,000", "countrymen"} <= set(counts(read(tmp_path, text, phrases=True)))
    assert "we_have" not in counts(read(tmp_path, text, phrases=True))
    parent = SimpleNamespace(
        tokenizer=Tokenizer(rules=2), is_imported=False, vocabulary=SimpleNamespace(all=[]), counts=None
    )
    assert {"000", "country", "we_have"} <= set(counts(read(tmp_path, text, parent=parent, phrases=True)))


def test_a_batch_of_vectors_marks_stored_composed_and_unknown_words(train):
    model = train(topical(2000), subwords=True, dim=8, epochs=1)
    answer = answers.vectors(model.view, ["t0w1", "t0w1x", "zzz"])
    assert (answer["words"], answer["composed"]) == (["t0w1", "t0w1x", None], ["t0w1x"])
    assert answer["counts"] == [model.count("t0w1"), 0, None]
    assert np.array_equal(answer["vectors"][:2], [model.vector("t0w1"), model.vector("t0w1x")])
    assert answer["vectors"][2] is None and [entry["word"] for entry in answer["unknown"]] == ["zzz"]


def test_the_tree_is_huffmans_and_its_probabilities_are_the_products_of_its_turns():
    counts = np.sort(np.random.default_rng(0).integers(1, 1000, 300))[::-1]
    tree, heap, shortest = huffman_tree(counts), sorted(counts.tolist()), 0
    while len(heap) > 1:
        heapq.heappush(heap, joined := heapq.heappop(heap) + heapq.heappop(heap))
        shortest += joined
    assert counts @ np.diff(tree.starts) == shortest
    scores = np.random.default_rng(1).normal(size=300).astype(np.float32)
    of_turns = -np.logaddexp(0, np.where(tree.turns % 2, -1, 1) * scores[tree.turns // 2])
    expected = np.add.reduceat(of_turns, tree.starts[:-1])
    assert np.allclose(log_probabilities(tree.links, scores), expected, atol=1e-4) and np.isclose(
        np.exp(expected).sum(), 1
    )


def test_a_tree_predicts_contexts_and_keeps_them_when_it_is_continued(train):
    first = train(topical(), objective="hierarchical", dim=16)
    assert sum(score for word, score in first.context("t3w1", k=100) if word.startswith("t3")) > 0.9
    second = train([["salt", "pepper", "t0w1"]] * 50, continue_from="default")
    assert all(word.startswith("t3") for word in words_of(second.context("t3w1") + second.recommend(["t3w1"])))
    assert "pepper" in words_of(second.context("salt", k=3))


@pytest.mark.parametrize("subwords", [False, True])
def test_centring_changes_no_probability_and_lasts_through_a_retrain_and_a_continuation(train, subwords):
    text, options = topical(topics=80), {"epochs": 5, "subwords": subwords, "promote": "always"}
    train(text, **options)
    model = train(text, seed=2, **options)  # which is rotated onto the first
    continued = train(text[:20], continue_from=model.ref, epochs=1)
    assert np.abs(model.matrix.mean(0)).max() < 1e-4 < np.linalg.norm(model.version.arrays["centre"]) / 1000
    for version in (model, continued):
        arrays, counts = version.version.arrays, version.version.counts
        scores = arrays["contexts"][0] @ (version["t3w1"] + arrays["centre"])
        chances = dict(version.context("t3w1", k=len(version)))
        shifts = np.log([chances[word] for word in version.keys]) - scores
        kept = keep_chances(counts, version.manifest["config"]["sample"])
        kept += np.average(kept, weights=counts) * 3 / 6  # a near window's three words, against the other's six
        assert np.ptp(shifts - np.log(counts**0.75 / kept)) < 1e-3
    unmentioned = next(word for word in model.keys if all(word not in line for line in text[:20]))
    assert (continued[unmentioned] == model[unmentioned]).all()
    assert continued.neighbors(text[0][0])[0].word.split("w")[0] == text[0][0].split("w")[0]
