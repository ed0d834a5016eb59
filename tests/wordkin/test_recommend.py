"""Recommendations, their scores on later sessions, and the table of neighbours, each against brute force."""

import csv
from collections import Counter, defaultdict
from itertools import chain

import numpy as np
import pyarrow.parquet
import pytest

import wordkin
from tests.support import COMPASS, LOG, as_log, browsing, plant, words_of, write

SESSIONS = browsing(6000, aisles=150)
ASKED = [*browsing(40, aisles=150, seed=1), [*chain(*browsing(12, aisles=150, seed=2))]]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A model of each kind, on one log."""
    options = {"models": tmp_path_factory.mktemp("shop"), "progress": False, "epochs": 3, "min_count": 1}
    kinds = {"session": {"ordered": True}, "basket": {"ordered": False}, "skipgram": {}}
    found = {name: wordkin.train(SESSIONS, name, **options, **more) for name, more in kinds.items()}
    vectors = {item: found["skipgram"].vector(item) for item, _ in found["skipgram"].words()}
    return found | {"import": plant(options["models"], vectors, "import")}


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def every_score(model, items):
    """As docs/architecture.md defines them, in float64."""
    rows, arrays = model.view.lexicon.rows(items[::-1]), model.version.arrays
    vectors, blend = arrays["vectors"].astype(float), model.manifest.get("blend")
    if not blend:
        weights = 0.7 ** np.arange(len(rows))
        if model.version.is_imported:
            return unit(vectors) @ unit(weights @ unit(vectors)[rows])
        return arrays["contexts"][0] @ (weights @ vectors[rows] / weights.sum()) + arrays["context_bias"]
    ordered, zeros = blend["ordered"], np.zeros(len(model))
    fading = blend["fading"] ** np.arange(len(rows))
    follows, recency, last = zeros.copy(), zeros.copy(), zeros.copy()
    near, far = (10, 20) if ordered else (None, None)
    for weight, row in zip(fading[:near] / fading[:near].sum(), rows, strict=False):
        part = slice(*arrays["followers.starts"][row : row + 2])
        follows[arrays["followers.rows"][part]] += (
            weight * arrays["followers.counts"][part] / (arrays["followers.totals"][row] + 2)
        )
    np.add.at(recency, rows, 1 / np.arange(1, len(rows) + 1) if ordered else 1)
    last[rows[0]] = ordered
    features = {
        "session": vectors @ unit(fading[:far] @ vectors[rows[:far]]),
        "last": vectors @ vectors[rows[0]] * ordered,
        "popular": np.log(arrays["counts"] + 1),
        "recent": np.log(arrays["recent"] + 0.5),
        "follows": np.log1p(300 * follows),
        "repeat": recency > 0,
        "repeat_last": last,
        "repeat_recency": np.log(np.where(recency > 0, recency, 1)),
    }
    return sum(weight * features[name] for name, weight in blend["weights"].items())


@pytest.mark.parametrize("kind", ["session", "basket", "skipgram", "import"])
@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("filtered", [None, "allow", "deny"])
def test_the_answer_is_brute_forces(shop, kind, repeats, filtered):
    model = shop[kind]
    items = np.array([item for item, _ in model.words()])
    filters = {filtered: items[::3].tolist()} if filtered else {}
    passes = (np.arange(len(items)) % 3 == 0) == (filtered == "allow") if filtered else np.ones(len(items), bool)
    batch = model.recommend_batch(ASKED, k=30, repeats=repeats, **filters)
    for session, found in zip(ASKED, batch, strict=True):
        scores = np.where(passes & (repeats | ~np.isin(items, session)), every_score(model, session), -np.inf)
        expected = np.sort(scores)[::-1][:30]
        for answer in (found, model.recommend(session, k=30, repeats=repeats, **filters)):
            assert [hit.score for hit in answer] == pytest.approx(expected, abs=1e-4)
            assert scores[model.view.lexicon.rows(words_of(answer))] == pytest.approx(expected, abs=1e-4)


def test_followers_are_the_logs_own_counts(shop):
    expected, model = defaultdict(Counter), shop["session"]
    for items in SESSIONS:
        for at, item in enumerate(items):
            for gap, later in enumerate(items[at + 1 :]):
                expected[item][later] += 0.6**gap * (later != item)
    for row, (item, _) in enumerate(model.words(limit=100)):
        part = slice(*model.version.arrays["followers.starts"][row : row + 2])
        rows, counts = (model.version.arrays[f"followers.{name}"][part].tolist() for name in ("rows", "counts"))
        assert dict(zip(map(model.keys.__getitem__, rows), counts, strict=True)) == pytest.approx(
            +expected[item], rel=1e-5
        )


@pytest.mark.parametrize("kind", ["session", "skipgram"])
def test_unknown_items_are_passed_over_and_with_none_known_the_popular_come(shop, kind):
    model = shop[kind]
    assert model.recommend(["a1i1", "gone", 7]) == model.recommend(["a1i1"])
    popular = [item for item, _ in model.words(limit=4)]
    assert words_of(model.recommend(["gone"], k=3, deny=popular[:1])) == popular[1:]
    empty, one = model.recommend_batch([[], ["a1i1"]], k=4)
    assert (words_of(empty), empty.fallback, one.fallback) == (popular, "popular", None) and empty == model.recommend(
        [], k=4
    )
    assert model.recommend(["a1i1"], allow=["a1i1"]) == []


def test_bad_sessions_are_refused(shop):
    model = shop["session"]
    with pytest.raises(wordkin.BadInput, match="list of sessions"):
        model.recommend([], history=["a1i1", "a1i2"])
    with pytest.raises(wordkin.BadInput, match="a history for each"):
        model.recommend_batch([["a1i1"], []], histories=[[["a1i2"]]])
    with pytest.raises(wordkin.Conflict, match="no session model"):
        shop["skipgram"].recommend([], history=[["a1i1"]])
    with pytest.raises(wordkin.WordkinError, match="limit is 10,000"):
        model.recommend(["a1i1"] * 10_001)
    with pytest.raises(wordkin.BadInput, match="two items"):
        model.evaluate(sessions=[["a1i1"]])


@pytest.mark.parametrize("kind", ["session", "skipgram", "import"])
@pytest.mark.parametrize("repeats", [False, True])
def test_a_hit_rate_is_what_recommend_would_have_scored(shop, kind, repeats, tmp_path):
    model, later = shop[kind], [*browsing(60, aisles=150, seed=3), ["gone", "a1i1", "gone", "a1i2"]]
    ranks = []
    for items in later:
        for at in range(1, len(items)):
            if repeats or items[at] not in items[:at]:
                found = words_of(model.recommend(items[:at], k=3, repeats=repeats))
                ranks.append(found.index(items[at]) + 1 if items[at] in found else np.inf)
    (result,) = model.evaluate(write(tmp_path / "later.csv", as_log(later)), k=3, repeats=repeats, **LOG)["results"]
    expected = [len(ranks), np.isfinite(ranks).mean(), np.mean(1 / np.array(ranks))]
    assert [result["cases"], result["hit_rate"], result["mrr"]] == pytest.approx(expected, abs=1e-4)
    assert model.evaluate(sessions=later, last_only=True, repeats=True)["results"][0]["cases"] == len(later)


def test_logs_with_one_name_in_two_folders_are_both_scored(shop, tmp_path):
    logs = [write(tmp_path / str(size) / "log.csv", as_log(browsing(size))) for size in (5, 9)]
    assert [
        result["cases"] for result in shop["session"].evaluate(*logs, last_only=True, repeats=True, **LOG)["results"]
    ] == [5, 9]


def test_a_log_without_its_columns_is_not_scored_as_rated_pairs(shop, tmp_path):
    log = write(tmp_path / "log.csv", "session,item,time\n1,a1i1,100\n1,a1i2,160\n2,a1i1,300\n")
    with pytest.raises(wordkin.BadInput, match="session_column"):
        shop["session"].evaluate(log)


def test_the_table_of_neighbours_holds_each_items_own(shop, tmp_path):
    model = shop["session"]
    model.export(tmp_path / "top.parquet", "neighbors", k=3)
    table = pyarrow.parquet.read_table(tmp_path / "top.parquet").to_pylist()
    expected = [(item, rank, *hit) for item, _ in model.words() for rank, hit in enumerate(model.neighbors(item, 3), 1)]
    assert [(row["word"], row["rank"], row["neighbor"]) for row in table] == [row[:3] for row in expected]
    assert [row["score"] for row in table] == pytest.approx([row[3] for row in expected], abs=1e-6)


def test_in_csv_a_key_stays_text(models, tmp_path):
    keys = {"=1+1": "'=1+1", "@SUM(A1)": "'@SUM(A1)", "-2+3": "'-2+3", 'a,"b"': 'a,"b"', "-7": "-7"}
    plant(models, dict(zip(keys, COMPASS.values(), strict=True))).export(tmp_path / "top.csv", "neighbors", k=20)
    with (tmp_path / "top.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 5 * 4
    assert {row["word"] for row in rows} == {row["neighbor"] for row in rows} == set(keys.values())
