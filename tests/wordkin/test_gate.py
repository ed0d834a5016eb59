"""What the gate holds and lets through with no checks given."""

import json

import numpy as np
import pytest

import wordkin
from tests.harness.processes import Server
from tests.support import SENTENCE, named, plant, topical, write
from wordkin.store import changes, publish
from wordkin.store.registry import Store

SMALL = {"dim": 16, "epochs": 8}


def corpus(tokens=30_000, seed=0):
    return topical(tokens, topics=30, seed=seed)


def shuffled(lines):
    return np.random.default_rng(0).permutation(np.ravel(lines)).reshape(len(lines), -1).tolist()


def failed(model):
    return [check["name"] for check in model.manifest["gate"]["checks"] if not check["passed"]]


def held_by(train, lines, **options):
    with pytest.warns(UserWarning, match="not live"):
        return failed(train(lines, **options))


def as_released(models, number=1):
    """Takes from a version what format 1's manifests don't have."""
    path = models / f"default/{number}/manifest.json"
    manifest = {key: value for key, value in json.loads(path.read_text()).items() if key not in ("fitness", "checksum")}
    path.unlink()
    path.write_text(json.dumps(manifest | {"format": 1}))


@pytest.fixture(params=["trained", "format 1", "imported"])
def live(request, train, models):
    model = train(corpus(), **SMALL)
    if request.param == "format 1":
        as_released(models)
    if request.param == "imported":
        model = plant(models, dict(zip(model.keys, model.matrix, strict=True)))
    return model


def test_ruined_versions_are_held_with_the_reason(live, train):
    for lines, options, reason in [
        (shuffled(corpus()), {}, "as if they were shuffled"),
        (shuffled(corpus()) * 2, {}, "as if they were shuffled"),
        (corpus(300), {}, "part of the corpus may be missing"),
        (corpus(), {"epochs": 1, "learning_rate": 1e-4}, "learnt little"),
        (corpus(), {"epochs": 1, "learning_rate": 1e-4, "subwords": True}, "learnt little"),
        (corpus(), {"dim": 17}, "dim 17"),
    ]:
        with pytest.warns(UserWarning, match=f"not live.*{reason}"):
            train(lines, **SMALL | options)
    assert wordkin.load().ref == live.ref


def test_sound_versions_go_live(live, train, models):
    for lines, options in [
        (corpus(), {"seed": 2}),
        (corpus(seed=1), {}),
        (corpus(200_000), {"epochs": 2}),
        (corpus(), {"architecture": "cbow"}),
        (corpus(), {"subwords": True}),
        (corpus(), {"positional": True}),
        (corpus(100, seed=2), {"continue_from": "default@1"}),
    ]:
        changes.promote(Store(models), live.ref)
        assert failed(train(lines, **SMALL | options)) == [], options


def test_words_that_were_shuffled_only_within_their_lines_are_held(train):
    rng = np.random.default_rng(0)
    starts = zip(rng.integers(10, size=1500), rng.integers(60, size=1500), strict=True)
    lines = [[f"t{topic}w{(start + step) % 60}" for step in range(30)] for topic, start in starts]
    train(lines, **SMALL)
    assert held_by(train, rng.permuted(lines, axis=1).tolist(), **SMALL) == ["corpus"]


def test_a_tenth_is_held_and_a_continued_versions_size_includes_its_parents(train):
    train(corpus(), **SMALL, max_vocab=50)
    assert held_by(train, corpus(3000), **SMALL) == ["size"]
    for _ in range(2):
        continued = train(corpus(100), continue_from="default", max_vocab=50)
    assert (continued.manifest["went_live"], continued.version.trained_tokens) == (True, 30_200)
    assert held_by(train, corpus(3000), **SMALL) == ["size"]


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        (shuffled(corpus(200_000)), {"epochs": 1}),
        (corpus(), {"epochs": 1, "learning_rate": 1e-4}),
        ([SENTENCE.split()], {}),
    ],
    ids=["shuffled", "untrained", "trial"],
)
def test_a_sound_version_replaces_junk_or_a_trial_of_any_shape(train, lines, options):
    train(lines, **options, dim=3)
    assert train(corpus(), **SMALL).manifest["went_live"]


def test_a_sound_version_replaces_junk_of_format_1(train, models):
    with pytest.warns(UserWarning, match="is live.*as if they were shuffled"):
        train(shuffled(corpus()), **SMALL)
    as_released(models)
    assert train(corpus(), **SMALL).manifest["went_live"]


def test_an_import_is_held_for_its_dim_or_for_neighbours_no_better_than_chance(models):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(50, 20))[rng.integers(50, size=600)] + rng.normal(size=(600, 20))
    plant(models, named(truth))
    turned = (truth + rng.normal(size=truth.shape)) @ np.linalg.qr(rng.normal(size=(20, 20)))[0]
    candidates = rng.permutation(truth), rng.normal(size=truth.shape), np.pad(truth, [(0, 0), (0, 1)]), turned
    found = [plant(models, named(vectors), promote="auto") for vectors in candidates]
    assert list(map(failed, found)) == [["neighbors"], ["neighbors"], ["dim"], []]
    assert "need refreshing" in found[-1].manifest["refresh_vectors"]
    assert "refresh_vectors" not in plant(models, named(turned + 0.01), promote="auto").manifest


def test_a_poor_alignment_says_that_stored_vectors_need_refreshing(train):
    train(corpus(), **SMALL)
    assert "refresh_vectors" not in train(corpus(), **SMALL, seed=2).manifest
    words = np.unique(corpus()).tolist()
    renamed = dict(zip(words, np.random.default_rng(0).permutation(words).tolist(), strict=True))
    with pytest.warns(UserWarning, match="stored from default@2 need refreshing: alignment fitted poorly"):
        train([[renamed[word] for word in line] for line in corpus()], **SMALL)


@pytest.mark.parametrize(("promote", "live_after"), [("auto", 1), ("always", 3)])
def test_a_rollback_made_while_a_version_is_judged_stands(models, tmp_path, monkeypatch, promote, live_after):
    vectors, judge = np.random.default_rng(0).normal(size=(3, 30, 4)).astype(np.float32), publish.judge
    first, _ = plant(models, named(vectors[0])), plant(models, named(vectors[1]))

    def judge_and_roll_back(*arguments):
        changes.promote(Store(models), "default@1")
        return judge(*arguments)

    monkeypatch.setattr(publish, "judge", judge_and_roll_back)
    facts = {key: first.manifest[key] for key in ("tokenizer", "imported")}
    arrays = {"vectors": vectors[0] @ np.linalg.qr(vectors[2, :4])[0]}
    outcome = publish.publish(
        Store(models), "default", list(named(vectors[0])), arrays, facts, promote=promote, rotate=True
    )
    new = wordkin.load(outcome["model"])
    assert wordkin.load().ref == f"default@{live_after}" and "changed the live version" in outcome["message"]
    assert new.manifest["gate"]["against"] == new.manifest["alignment"]["onto"] == "default@1"
    assert new.matrix == pytest.approx(first.matrix, abs=1e-4)


def test_continuing_a_version_that_was_rolled_back_does_not_bring_it_back_even_after_a_newer_one(train, models):
    train(corpus(), **SMALL), train(corpus(), **SMALL, seed=2)
    changes.promote(Store(models), "default@1")
    assert held_by(train, corpus(100), continue_from="default@2") == ["rollback"]
    assert train(corpus(100), continue_from="default").manifest["went_live"]
    for parent in ("default@2", "default@3"):  # the second is that held continuation
        assert held_by(train, corpus(100), continue_from=parent) == ["rollback"]


def test_queued_jobs_continue_each_other_and_one_whose_parent_has_been_replaced_is_held(tmp_path):
    wordkin.train(corpus(), "news", tmp_path / "models", progress=False, **SMALL)
    with Server(tmp_path, "--no-trainer") as server:
        jobs = [
            server.submit(model="news", sentences=[[word, "t0w1"]] * 9, continue_from=parent)
            for word, parent in [("monday", "news"), ("tuesday", "news"), ("wednesday", "news@1")]
        ]
    with Server(tmp_path) as server:
        *_, last = map(server.finish, jobs)
    live = wordkin.load("news", server.models)
    assert (live.ref, live.manifest["parent"], "monday" in live, "tuesday" in live) == ("news@3", "news@2", True, True)
    assert (
        "news@3 has gone live since" in last["notes"][0]["message"]
        and "PUT /models/news/aliases/live" in last["message"]
    )


@pytest.mark.parametrize("first", ["imported", "trained"])
def test_a_vector_file_that_was_cut_short_is_held(train, models, tmp_path, first):
    matrix = np.random.default_rng(0).normal(size=(12_000, 4))
    plant(models, named(matrix), counts=[5] * len(matrix) if first == "trained" else None)
    tenth = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in named(matrix[:1200]).items())
    with pytest.warns(UserWarning, match="part of the file may be missing"):
        assert failed(wordkin.import_vectors(write(tmp_path / "cut.txt", tenth))) == ["size"]
