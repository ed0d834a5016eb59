"""The floor on counts, against brute force."""

import numpy as np
import pandas
import pytest

import wordkin
from tests.support import AS_TYPED, words_of
from wordkin.store.publish import publish
from wordkin.store.registry import Store

COUNTS = 3000 // np.arange(1, 1501)
MATRIX = np.random.default_rng(0).normal(size=(1500, 12)).astype(np.float32)
UNITS = MATRIX / np.linalg.norm(MATRIX.astype(float), axis=1)[:, None]
FLOORS = {0: 30, 59: 10, 1400: 4}  # by row: of the counts 3,000, 50 and 2


@pytest.fixture
def model(models):
    facts = {"tokenizer": AS_TYPED, "floor": {"share": 0.2, "least": 4, "most": 30}}
    facts["corpus"] = {"sha256": "", "bytes": 0, "tokens": int(COUNTS.sum()), "distinct": 0}
    words = [f"w{row}" for row in range(len(COUNTS))]
    return wordkin.load(publish(Store(models), "default", words, {"vectors": MATRIX, "counts": COUNTS}, facts)["model"])


def nearest(direction, floor, without=(), k=10):
    return [f"w{row}" for row in np.argsort(-UNITS @ direction) if COUNTS[row] >= floor and row not in without][:k]


def test_each_word_has_its_own_floor_alone_in_a_batch_and_in_the_export(model, tmp_path):
    model.export(tmp_path / "table.parquet", "neighbors", k=10)
    table = pandas.read_parquet(tmp_path / "table.parquet").groupby("word")["neighbor"].agg(list)
    for (row, floor), batched in zip(FLOORS.items(), model.neighbors_batch([f"w{row}" for row in FLOORS]), strict=True):
        alone = model.neighbors(f"w{row}")
        assert words_of(alone) == words_of(batched) == table[f"w{row}"] == nearest(UNITS[row], floor, [row])
        assert alone.min_count == batched.min_count == floor
        assert alone.counts == [COUNTS[int(word[1:])] for word in words_of(alone)]
        assert [note["code"] for note in alone.notes] == ["rare_word"] * (row == 1400)


def test_a_vector_gets_the_highest_floor_and_an_analogy_that_of_its_rarest_term(model):
    assert words_of(model.neighbors(MATRIX[1400])) == nearest(UNITS[1400], 30)
    assert words_of(model.analogy("w0", "w1", "w59")) == nearest(UNITS[1] - UNITS[0] + UNITS[59], 10, [0, 1, 59])


def test_it_lifts_when_it_is_asked_to_and_when_the_list_would_be_short(model):
    every_word = nearest(UNITS[0], 1, [0], k=200)
    assert words_of(model.neighbors("w0", 10, min_count=1)) == every_word[:10]
    assert words_of(model.neighbors("w0", 10, allow=every_word)) == every_word[:10]
    long = model.neighbors("w0", 200)
    assert words_of(long) == every_word and long.min_count == 1


def test_an_index_keeps_to_it_and_reports_its_recall_with_it(model):
    facts = model.build_index()
    found = model.neighbors_batch(model.keys[:50], approximate=True)
    shared = [
        set(words_of(hits)) & set(nearest(UNITS[row], min(COUNTS[row] // 5, 30), [row]))
        for row, hits in enumerate(found)
    ]
    assert all(min(hits.counts) >= hits.min_count >= 12 for hits in found)
    assert np.mean(list(map(len, shared))) / 10 == pytest.approx(facts["recall_with_floor"], abs=0.05)
