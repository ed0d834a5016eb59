"""A store that the first release wrote, with three jobs in its queue and the answers that it gave."""

import json
import tarfile
from pathlib import Path

import pytest

import wordkin
from tests.harness.processes import Server


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).parent / "data/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return json.loads((tmp_path / "answers.json").read_text())


def test_every_version_gives_the_answers_that_it_gave(released, tmp_path):
    for ref, then in released["models"].items():
        model, word = wordkin.load(ref, tmp_path / "models"), then["word"]
        assert (model.ref, list(map(list, model.neighbors(word, 3)))) == (then["version"], then["neighbors"])
        text = f"{word} C++, node.js in New York 🙂 https://t2w2.t3w3/t0w1"
        assert model.embed(text) == pytest.approx(then["embed"], abs=1e-6)
        if then["context"]:
            assert dict(model.context(word, k=3)) == pytest.approx(dict(then["context"]), rel=1e-4)
    assert len(released["models"]) == 5


def test_its_queued_jobs_run(released, tmp_path):
    with Server(tmp_path) as server:
        ended = [server.finish(job) for job in released["jobs"]]
    assert [(job["model"], job["live"]) for job in ended] == [("text@1", True), ("default@4", True), ("log@1", True)]
    continued = wordkin.load(models=server.models)
    assert "fresh" in continued and continued.manifest["tokenizer"]["name"] == "words"
    assert continued.manifest["tokenizer"]["rules"] == 1 and "c++" in wordkin.load("text", server.models)
