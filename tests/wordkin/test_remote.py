"""One suite for a model that is loaded here and for one on a server. Each is also held against the other."""

import pickle

import numpy as np
import pandas
import pytest

import wordkin
from tests.harness.processes import Server, free_port
from tests.support import COMPASS, LOG, as_log, as_text, browsing, plant, shelves, topical, words_of, write

ODD_KEYS = ["a/b", ".", "..", "c#", "50%", "é?"]
QUESTIONS = {
    "vector": lambda m: (m.vector("t0w1"), m["t1w1"], m[["t0w1", "a/b"]], m[7], m.count("t0w1")),
    "vectors": lambda m: (m.vectors(["t0w1", "zzz", "t0w1x"]), m.vectors([]), m.composed(["t0w1x", "t0w1"])),
    "shape": lambda m: (m.ref, m.dim, len(m), list(m), m.keys, m.manifest, m.words("t1", 3, 1), m.words(limit=0)),
    "in": lambda m: [word in m for word in ("t0w1", "t0w1x", "zzz", 7, None, ".")],
    "unknown": lambda m: m.unknown(["t0w1", "zzz"]),
    "neighbors": lambda m: (
        m.neighbors("t0w1", 3, deny={"t0w2"}),
        m.neighbors(m["."], 10**6),
        m.neighbors(7, allow=[]),
    ),
    "where": lambda m: (
        m.neighbors("t0w1", where={"n": {"$lt": 2}}),
        m.fields(["t1w1", "t3w3"]),
        m.fields("t1w1", "n"),
    ),
    "batch": lambda m: m.neighbors_batch(iter(["t0w1", np.ones(16), "zzz", ".."]), np.int64(2), min_count=2),
    "large batch": lambda m: m.neighbors_batch(["t0w1", "t1w1"] * 5001, 1)[-3:],
    "analogy": lambda m: (
        m.analogy("t0w1", "t0w2", "t1w1"),
        m.analogy(positive=[("t0w1", 2)], negative="c#", method="mul"),
    ),
    "recommend": lambda m: (m.recommend(["t0w1", "zzz"], repeats=True), m.recommend_batch([["zzz"], ["t1w1", 7]], 2)),
    "similarity": lambda m: (m.similarity("t0w1", ["t0w2", "t1w1"]), m.odd_one_out(["t0w1", "t0w2", "t1w1"])),
    "context": lambda m: ([m.context(key, k=2) for key in ODD_KEYS], m.shared_contexts("t0w1", "t0w2")),
    "embed": lambda m: (m.embed("t0w1 t0w2"), m.embed(["t0w1", "t1w1"]), m.embed([])),
    "evaluate": lambda m: (m.evaluate(sessions=[["t0w1", "t0w2", 7]], k=3), m.compare(m)),
}
MISTAKES = [
    (lambda m: m["zzz"], wordkin.UnknownWords),
    (lambda m: m[["zzz", "t0w1", "qqq"]], wordkin.UnknownWords),
    (lambda m: m.count("zzz"), wordkin.UnknownWords),
    (lambda m: m.neighbors("zzz"), wordkin.UnknownWords),
    (lambda m: m.analogy("zzz", "t0w1", "qqq"), wordkin.UnknownWords),
    (lambda m: m.context("t0w1", 1), wordkin.Conflict),
    (lambda m: m.neighbors("t0w1", 0), wordkin.BadInput),
    (lambda m: m.neighbors([1.0, 2.0]), wordkin.BadInput),
    (lambda m: m.neighbors("t0w1", where={"m": 1}), wordkin.BadInput),
    (lambda m: m.vector(None), wordkin.BadInput),
    (lambda m: m.analogy("t0w1"), wordkin.BadInput),
    (lambda m: m.embed(["t0w1", "---", ""]), wordkin.NoKnownWords),
]


@pytest.fixture(scope="module")
def both(server):
    corpus = topical(5000) + [[*ODD_KEYS, 7]] * 5
    local = wordkin.train(corpus, "twice", server.models, progress=False, dim=16, subwords=True)
    with wordkin.connect(server.url, model="twice") as remote:
        remote.set_items(pandas.DataFrame({"id": ["t1w1", "t2w1"], "n": [1, 5]}))
        yield local, remote


def plain(value):
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tolist()
    return (type(value), *map(plain, value)) if isinstance(value, list | tuple) else value


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_server_gives_a_local_models_results(both, question):
    local, remote = (plain(QUESTIONS[question](model)) for model in both)
    assert remote == local


@pytest.mark.parametrize(("mistake", "kind"), MISTAKES)
def test_a_server_gives_a_local_models_errors(both, mistake, kind):
    errors = []
    for model in both:
        with pytest.raises(kind) as caught:
            mistake(model)
        errors.append((type(caught.value), str(caught.value), vars(caught.value)))
    assert errors[0] == errors[1]


@pytest.mark.parametrize("side", [0, 1], ids=["local", "remote"])
def test_either_kind_answers_saves_and_pickles(both, side, tmp_path):
    model = pickle.loads(pickle.dumps(both[side]))
    assert {word[:2] for word in words_of(model.neighbors("t2w1"))} == {"t2"}
    assert (
        model.evaluate(write(tmp_path / "r.txt", "t0w1 t0w2 9\nt1w1 t1w2 8\nt0w1 t1w1 1\n"))["results"][0]["spearman"]
        > 0
    )
    model.save(tmp_path / "saved.wordkin")
    assert wordkin.load(tmp_path / "saved.wordkin").neighbors("t0w1x") == model.neighbors("t0w1x")


def test_training_on_a_server_takes_any_corpus_and_reports_progress(server, tmp_path):
    remote, reports = wordkin.connect(server.url, model="sent"), []
    first = remote.train(iter([["A b", 7, "c"], [], ["c", 7]] * 50), reports.append, dim=4, epochs=3000)
    assert first.ref == remote.ref == "sent@1" and set(first) == {"A b", "7", "c"}
    assert {report["stage"] for report in reports} & {"reading", "training"}
    files = [write(tmp_path / name / "part.txt", as_text(topical(500, seed=at))) for at, name in enumerate("ab")]
    assert remote.train(files, False, dim=4).manifest["corpus"]["tokens"] == 1000 and first.ref == "sent@1"
    shop = wordkin.connect(server.url, model="sent-shop")
    shop.set_items(write(tmp_path / "items.csv", shelves()))
    log = pandas.read_csv(write(tmp_path / "log.csv", as_log(browsing(300))))
    job = shop.submit(log, feature_columns=["title"], **LOG)
    assert shop.job(job.id).wait()["live"] and job.status()["state"] == "succeeded"
    shop.update_items({"new": {"title": "kind1"}})
    assert shop.composed(["new"]) == ["new"]
    with pytest.raises(wordkin.BadInput, match="No word occurs 99 times"):
        remote.train(files, False, min_count=99)
    assert not [corpus for corpus in server.get("/corpora").json()["corpora"] if corpus["name"].startswith("upload-")]


def test_a_key_and_a_missing_server_have_errors_of_their_own(tmp_path):
    with pytest.raises(wordkin.Unavailable, match="can't be reached"):
        wordkin.connect(f"127.0.0.1:{free_port()}").neighbors("east")
    with Server(tmp_path, "--no-trainer", api_key="secret") as server:
        plant(server.models, COMPASS)
        assert wordkin.connect(server.url, key="secret").similarity("east", "near") == 0.8
        with pytest.raises(wordkin.Refused, match="Bearer KEY"):
            wordkin.connect(server.url).embed("east")
        with pytest.raises(wordkin.NotFound, match="no model named"):
            wordkin.connect(server.url, "other", "secret").vector("east")


def test_a_catalogue_goes_to_the_model_that_training_does_and_not_to_the_demo(tmp_path):
    plant(tmp_path / "models", COMPASS, "demo")
    with Server(tmp_path, "--no-trainer", "--demo") as server, wordkin.connect(server.url) as remote:
        assert (
            remote.ref == "demo@1"
            and remote.set_items(pandas.DataFrame({"id": ["east"], "n": [1]}))["model"] == "default"
        )


def test_a_list_carries_the_rest_of_its_answer(both):
    for model in both:
        found, (nothing, known) = model.recommend(["t0w1", "zzz"]), model.recommend_batch([["zzz"], ["t1w1"]])
        assert [(one.fallback, [entry["word"] for entry in one.unknown]) for one in (found, nothing, known)] == [
            (None, ["zzz"]),
            ("popular", ["zzz"]),
            (None, []),
        ]
        near = pickle.loads(pickle.dumps(model.neighbors("a/b", 2, allow=["t1w1", "t2w1"], fields="n")))
        assert near.counts == [model.count(word) for word, _ in near] and sorted(f["n"] for f in near.fields) == [1, 5]
        assert [note["code"] for note in near.notes] == ["rare_word"]
        with pytest.raises(wordkin.Conflict, match=r"index\. `build_index") as caught:
            model.neighbors("t0w1", approximate=True)
        assert caught.value.option == "approximate"
        with pytest.raises(TypeError, match="no option 'alow'"):
            model.neighbors("t0w1", alow=["t0w2"])
