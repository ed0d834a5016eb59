"""Stores that earlier releases wrote, each with three jobs in its queue and the answers that it gave."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

import wordkin
from tests.harness.processes import Server
from tests.support import COMPASS, plant, run, run_json
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.registry import Store


def unpack(name, folder):
    with tarfile.open(Path(__file__).parent / f"data/{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "answers.json").read_text())


@pytest.fixture
def format_1(tmp_path):
    return unpack("format-1", tmp_path)


@pytest.fixture
def format_2(tmp_path):
    """It also has catalogues, an index, a backup and two `.wordkin` files."""
    return unpack("format-2", tmp_path)


def test_every_version_of_format_1_gives_the_answers_that_it_gave(format_1, tmp_path):
    for ref, then in format_1["models"].items():
        model, word = wordkin.load(ref, tmp_path / "models"), then["word"]
        assert (model.ref, list(map(list, model.neighbors(word, 3)))) == (then["version"], then["neighbors"])
        text = f"{word} C++, node.js in New York 🙂 https://t2w2.t3w3/t0w1"
        assert model.embed(text) == pytest.approx(then["embed"], abs=1e-6)
        if then["context"]:
            assert dict(model.context(word, k=3)) == pytest.approx(dict(then["context"]), rel=1e-4)
    assert len(format_1["models"]) == 5


def test_the_queued_jobs_of_format_1_run(format_1, tmp_path):
    with Server(tmp_path) as server:
        ended = [server.finish(job) for job in format_1["jobs"]]
    assert [(job["model"], job["live"]) for job in ended] == [("text@1", True), ("default@4", True), ("log@1", True)]
    continued = wordkin.load(models=server.models)
    assert "fresh" in continued and continued.manifest["tokenizer"]["name"] == "words"
    assert continued.manifest["tokenizer"]["rules"] == 1 and "c++" in wordkin.load("text", server.models)


def assert_holds(now, then):
    """An answer may gain fields, and its numbers may differ as one CPU's do from another's."""
    if isinstance(then, dict):
        for name in then:
            assert_holds(now[name], then[name])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == (pytest.approx(then, rel=1e-4, abs=1e-6) if isinstance(then, float) else then)


def assert_same_answers(folder, requests):
    with Server(folder, "--no-trainer") as server:
        for request in requests:
            path, body = request["path"], request["body"]
            assert_holds((server.post(path, json=body) if body else server.get(path)).json(), request["answer"])
    assert len(requests) == 46


def test_format_2_gives_the_answers_that_it_gave(format_2, tmp_path):
    assert_same_answers(tmp_path, format_2["requests"])


def test_a_backup_of_format_2_is_restored_whole(format_2, tmp_path):
    shutil.rmtree(tmp_path / "models")
    assert run_json("verify", tmp_path / "backup") == {"versions": 8, "catalogues": 2, "faults": []}
    run_json("restore", tmp_path / "backup", "--models", tmp_path / "models")
    assert_same_answers(tmp_path, format_2["requests"])


def test_a_backup_of_format_2_is_topped_up_by_its_own_store_alone(format_2, tmp_path):
    plant(tmp_path / "stranger", COMPASS)
    assert "does not descend" in run("backup", tmp_path / "backup", "--models", tmp_path / "stranger").stderr
    plant(tmp_path / "models", COMPASS, "later")
    assert "later@1" in run_json("backup", tmp_path / "backup", "--models", tmp_path / "models")["copied"]
    assert run_json("verify", tmp_path / "backup", "--commit", 1) == {"versions": 8, "catalogues": 2, "faults": []}
    shutil.rmtree(tmp_path / "models")
    run_json("restore", tmp_path / "backup", "--models", tmp_path / "models")
    assert_same_answers(tmp_path, format_2["requests"])


@pytest.mark.parametrize(("name", "word"), [("shop", "a0i1"), ("parts", "t0w99")])
def test_a_file_of_format_2_loads_and_imports(format_2, tmp_path, name, word):
    stored, path = wordkin.load(name, tmp_path / "models"), tmp_path / f"{name}.wordkin"
    for model in (wordkin.load(path), wordkin.import_vectors(path, models=tmp_path / "other")):
        assert model.neighbors(word) == stored.neighbors(word, new_items=False)
        assert model.recommend([word]) == stored.recommend([word], new_items=False)


def test_the_queued_jobs_of_format_2_run(format_2, tmp_path):
    with Server(tmp_path) as server:
        ended = [server.finish(job) for job in format_2["jobs"]]
    assert [(job["model"], job["live"]) for job in ended] == [("text@1", True), ("default@4", True), ("shop@2", True)]
    assert "fresh" in wordkin.load(models=server.models) and "new" in wordkin.load("shop", server.models)


def test_a_catalogue_that_format_2_could_not_read_back_opens(format_2, tmp_path):
    catalogue = StoredCatalogue(Store(tmp_path / "models"), "stuck")
    for price in (2, 3):
        assert [catalogue.item(key)["fields"] for key in "ab"] == [
            {"price": 5, "tags": None},
            {"price": price, "tags": "sale"},
        ]
        catalogue.change({"b": {"price": 3}})


def test_the_history_of_an_earlier_format_is_worked_out_and_kept(format_2, tmp_path):
    wordkin.load("default@3", tmp_path / "models").promote()
    history = Store(tmp_path / "models").state("default").history
    assert [[move["version"] for move in history[alias]] for alias in ("live", "staging")] == [[1, 2, 3], [1]]
