import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordkin
from tests.support import COMPASS, as_gensim, named, plant, words_of

some_words = st.lists(st.integers(0, 1499).map("w{}".format), min_size=3, max_size=6, unique=True)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(1500, 50)) + rng.normal(size=50)) * rng.uniform(0.1, 5, (1500, 1))
    model = plant(tmp_path_factory.mktemp("models"), named(vectors), counts=np.arange(1500, 0, -1))
    return model, as_gensim(model)


def same(ours, theirs):
    assert words_of(ours) == [word for word, _ in theirs]
    assert [score for _, score in ours] == pytest.approx([score for _, score in theirs], rel=1e-5, abs=1e-6)


def test_compass(compass):
    assert compass.neighbors("east", k=100) == [("near", 0.8), ("big", 0.6), ("north", 0), ("west", -1)]
    assert compass.vector("big").tolist() == [6, 8]
    assert words_of(compass.neighbors("east", 2, deny=["near"])) == ["big", "north"]
    assert words_of(compass.neighbors("east", allow=["west", "east", "nowhere"])) == ["west"]
    assert compass.neighbors("east", allow=[]) == []
    assert words_of(compass.neighbors([0, 1e300], 1)) == ["north"]
    assert compass.embed("east zzz").tolist() == compass.embed("east!").tolist() == [1, 0]


def test_a_returned_vector_is_the_callers_own(compass):
    compass.vector("big")[:] = 0
    assert compass.vector("big").tolist() == [6, 8]


def test_a_row_of_zeros_makes_no_nan(models):
    model = plant(models, COMPASS | {"zero": (0, 0)})
    answers = [model.neighbors("zero"), model.neighbors("east"), model.odd_one_out(["zero", "east", "west"])]
    answers += [model.analogy("zero", "east", "west", method=method) for method in ("add", "mul")]
    assert np.isfinite([score for answer in answers for _, score in answer]).all()
    assert model.similarity("zero", "east") == 0


def test_analogy_inputs_are_normalised_first(models):
    model = plant(models, {"a": (1, 0), "b": (0, 10), "c": (0.6, 0.8), "p": (-0.28, 0.96), "q": (0, 1)})
    assert words_of(model.analogy("a", "b", "c")) == ["p", "q"]


@given(some_words, st.integers(1, 30))
def test_every_verb_agrees_with_gensim(pair, words, k):
    (model, keyed), (a, b, c, *rest) = pair, words
    same(model.neighbors(a, k), keyed.most_similar(a, topn=k))
    same(model.neighbors(keyed[a] + keyed[b], k), keyed.similar_by_vector(keyed[a] + keyed[b], k))
    same(model.neighbors(a, k, min_count=1001), keyed.most_similar(a, topn=k, restrict_vocab=500))
    same(model.analogy(a, b, c, k), keyed.most_similar([b, c], [a], k))
    same(
        model.analogy(positive=[(a, 2.5), *rest], negative=[(b, 0.5)], k=k),
        keyed.most_similar([(a, 2.5), (b, -0.5), *rest], topn=k),
    )
    same(model.analogy(a, b, c, k, method="mul"), keyed.most_similar_cosmul([b, c], [a], k))
    same(model.odd_one_out(words), [(word, score) for score, word in keyed.rank_by_centrality(words)[::-1]])
    assert model.similarity(a, b) == pytest.approx(keyed.similarity(a, b), abs=1e-6)
    assert model.similarity([a, b], [c, *rest]) == pytest.approx(keyed.n_similarity([a, b], [c, *rest]), abs=1e-6)
    assert model.neighbors_batch(words, k) == [model.neighbors(word, k) for word in words]


@given(some_words, st.sets(st.integers(0, 1499), max_size=200), st.integers(0, 1501), st.sampled_from(["add", "mul"]))
def test_filters_come_before_the_cut(pair, words, rows, min_count, method):
    model, chosen = pair[0], {f"w{row}" for row in rows}
    everything = [hit for hit in model.analogy(*words[:3], k=1500, method=method) if model.count(hit.word) >= min_count]
    filtered = lambda **filters: model.analogy(*words[:3], method=method, min_count=min_count, **filters)  # noqa: E731
    assert filtered(allow=chosen) == [hit for hit in everything if hit.word in chosen][:10]
    assert filtered(deny=chosen) == [hit for hit in everything if hit.word not in chosen][:10]


def test_pooling_weights_frequent_words_down(models):
    model = plant(models, {"the": (1, 0), "cat": (0, 1)}, counts=[999, 1])
    weights = np.array([2 * 0.001 / (0.001 + 0.999), 0.5])
    assert model.embed("the cat the dog") == pytest.approx(weights / np.linalg.norm(weights))
    with pytest.raises(wordkin.BadInput, match="has no word"):
        model.embed("dog")


def test_unknown_words_explain_themselves(train):
    model = train("the c language and the python language", stop_words=["The"])
    with pytest.raises(wordkin.UnknownWords) as caught:
        model.analogy("c#", "THE", "pyhton")
    assert [tuple(entry.values()) for entry in caught.value.unknown] == [
        ("c#", "not_in_vocabulary", ["c"]),
        ("THE", "stop_word", []),
        ("pyhton", "not_in_vocabulary", ["python"]),
    ]
    assert [found is None for found in model.neighbors_batch(["c", "c#", "and"])] == [False, True, False]
    assert [found is None for found in model.vectors(["c#", "c"])] == [True, False]


@pytest.mark.parametrize("tokenizer", ["words", "whitespace"])
@pytest.mark.parametrize(("written", "asked"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_composed_and_decomposed_spellings_find_each_other(train, tokenizer, written, asked):
    model = train(unicodedata.normalize(written, "café 한글"), tokenizer=tokenizer, epochs=1)
    assert all(unicodedata.normalize(asked, word) in model for word in ("café", "한글"))


def test_an_exact_key_wins_and_case_counts_where_the_model_has_it(models):
    model = plant(models, {"Paris": (1, 0), "paris": (0, 1), "Rome": (1, 1)})
    assert model.vector("Paris").tolist() == [1, 0]
    assert model.unknown(["rome"])[0]["suggestions"] == ["Rome"]


def test_words_are_listed_by_prefix_in_pages(pair):
    assert pair[0].words("w14", limit=3, offset=1) == [("w140", 1360), ("w141", 1359), ("w142", 1358)]


@pytest.mark.parametrize(
    ("ask", "error"),
    [
        (lambda model: model.neighbors("east", 0), wordkin.BadInput),
        (lambda model: model.neighbors([1, 2, 3]), wordkin.BadInput),
        (lambda model: model.neighbors([0, 0]), wordkin.BadInput),
        (lambda model: model.neighbors([np.nan, 1]), wordkin.BadInput),
        (lambda model: model.analogy("east", "west"), wordkin.BadInput),
        (lambda model: model.vector(7.5), wordkin.BadInput),
        (lambda model: model.neighbors("east", min_count=2), wordkin.Conflict),
        (lambda model: model.context("east"), wordkin.Conflict),
    ],
)
def test_questions_that_have_no_answer_are_refused(compass, ask, error):
    with pytest.raises(error):
        ask(compass)
