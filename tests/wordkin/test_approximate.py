import numpy as np
import pytest

import wordkin
from tests.support import named, plant, run_json, topical, words_of, write
from wordkin.errors import Damaged
from wordkin.store import changes
from wordkin.store.registry import Store


def clustered(rows=20_000):
    rng = np.random.default_rng(0)
    return (1 + rng.normal(size=(300, 24))[np.arange(rows) % 300] + 0.8 * rng.normal(size=(rows, 24))).astype(
        np.float32
    )


def test_its_recall_is_as_reported_and_its_scores_are_exact(models):
    matrix = clustered()
    model, units = plant(models, named(matrix)), matrix / np.linalg.norm(matrix.astype(float), axis=1)[:, None]
    with pytest.raises(wordkin.Conflict, match="`build_index"):
        model.neighbors("w1", approximate=True)
    facts, rows = model.build_index(), range(0, 20_000, 40)
    found = model.neighbors_batch([f"w{row}" for row in rows], approximate=True)
    cosines = units[rows] @ units.T
    recall = np.mean(
        [
            f"w{true}" in words_of(hits)
            for near, hits in zip(cosines, found, strict=True)
            for true in np.argsort(-near)[1:11]
        ]
    )
    assert 0.94 < recall < 1 and abs(recall - facts["recall"]) < 0.02 and facts["probes"] < facts["clusters"] / 5
    for near, hits in zip(cosines, found, strict=True):
        assert [hit.score for hit in hits] == pytest.approx([near[int(hit.word[1:])] for hit in hits], abs=1e-6)


def test_it_takes_the_filters_and_never_comes_back_short(models):
    model = plant(models, named(clustered()), counts=range(20_000, 0, -1))
    wordkin.update_items({f"w{row}": {"group": row % 300} for row in range(10_000)})
    model.build_index()
    for filters in (
        {"min_count": 15_000},
        {"deny": ["w301", "w601"]},
        {"allow": ["w5", "w9"]},
        {"where": {"group": {"$gt": 280}}},
    ):
        rows = [f"w{row}" for row in range(100)]
        exact, found = (model.neighbors_batch(rows, approximate=how, **filters) for how in (False, True))
        passing = set(words_of(model.neighbors([1] * 24, 20_000, **filters)))
        assert (
            list(map(len, found)) == list(map(len, exact)) and {hit.word for hits in found for hit in hits} <= passing
        )
        assert np.mean([hit in hits for true, hits in zip(exact, found, strict=True) for hit in true]) > 0.9, filters


def test_a_retrain_keeps_the_index_and_a_deleted_version_takes_its_own(train, models):
    first, second = train(topical(3000), index=True), train(topical(3000), seed=2)
    assert second.neighbors("t0w1", approximate=True) == second.neighbors("t0w1") and "index" in first.manifest
    run_json("backup", models.with_name("backup"))
    assert wordkin.load(models=models.with_name("backup")).neighbors("t0w1", approximate=True)
    changes.delete(Store(), first.ref)
    (folder,) = models.glob("default/indexes/[0-9]*")
    (folder / "rows.npy").unlink()
    with pytest.raises(Damaged, match=r"is damaged.*builds it"):
        wordkin.load().neighbors("t0w1", approximate=True)
    assert "index" not in train(topical(3000), index=False).manifest


def test_every_interface_builds_it_and_asks_it(server, tmp_path):
    local, store = plant(server.models, named(clustered(5000)), "indexed"), ("--models", server.models)
    assert server.get("/neighbors/w1?model=indexed&approximate=true").status_code == 409
    remote = wordkin.connect(server.url, "indexed")
    assert remote.build_index() == run_json("index", "indexed", *store)
    words = [f"w{row}" for row in range(300)]
    assert (
        remote.neighbors_batch(words, approximate=True)
        == local.neighbors_batch(words, approximate=True)
        != local.neighbors_batch(words)
    )
    by_command = run_json("neighbors", "w1", "--approximate", "--model", "indexed", *store)
    assert by_command == server.get("/neighbors/w1?model=indexed&approximate=true").json()
    imported = run_json("import", write(tmp_path / "one.txt", "a 1 2 3\n"), "--index", "--model", "lone", *store)
    assert "stay exact" in imported["message"]
