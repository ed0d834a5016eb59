import csv
import operator
import pickle

import numpy as np
import pandas
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordkin
from tests.support import LOG, as_log, browsing, named, plant, shelves, words_of, write

COLOURS = ["red", "green", "blue", "'; DROP TABLE items; --"]
ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def conditions(field, values, orders=()):
    tests = st.one_of(
        st.dictionaries(st.sampled_from(["$eq", "$ne", *orders]), values, min_size=1, max_size=2),
        st.dictionaries(st.sampled_from(["$in", "$nin"]), st.lists(values, max_size=3), min_size=1),
        st.fixed_dictionaries({"$exists": st.booleans()}),
        values,
    )
    return st.fixed_dictionaries({field: tests})


FILTERS = st.recursive(
    conditions("price", st.integers(0, 500), ORDERS)
    | conditions("colour", st.sampled_from(COLOURS))
    | conditions("tags", st.sampled_from(COLOURS), ["$contains", "$not_contains"])
    | conditions("in_stock", st.booleans()),
    lambda inner: st.dictionaries(
        st.sampled_from(["$and", "$or"]), st.lists(inner, min_size=1, max_size=3), min_size=1
    ),
    max_leaves=5,
)


def holds(value, test, wanted):
    if test == "$exists":
        return (value is not None) == wanted
    values = value if isinstance(value, list) else [] if value is None else [value]
    if test in ORDERS:
        return any(ORDERS[test](one, wanted) for one in values)
    found = any(one in (wanted if isinstance(wanted, list) else [wanted]) for one in values)
    return found != (test in ("$ne", "$nin", "$not_contains"))


def matches(fields, where):
    def one(name, tests):
        if name in ("$and", "$or"):
            return (all if name == "$and" else any)(matches(fields, part) for part in tests)
        return all(
            holds(fields[name], *test) for test in (tests if isinstance(tests, dict) else {"$eq": tests}).items()
        )

    return fields is not None and all(one(*pair) for pair in where.items())


def random_fields(rng):
    fields = {
        "price": int(rng.integers(500)),
        "colour": str(rng.choice(COLOURS)),
        "tags": rng.choice(COLOURS, rng.integers(3)).tolist(),
        "in_stock": bool(rng.random() < 0.5),
    }
    return {name: value if rng.random() < 0.9 else None for name, value in fields.items()}


def test_a_filtered_search_is_brute_force_while_the_catalogue_changes(models):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(3000, 32)).astype(np.float32)
    model, units = plant(models, named(matrix)), matrix / np.linalg.norm(matrix.astype(float), axis=1)[:, None]
    items = {f"w{row}": random_fields(rng) for row in rng.permutation(3200)[:2900]}
    wordkin.set_items(pandas.DataFrame([{"key": key, **fields} for key, fields in items.items()]))

    def expected(scores, where, left_out):
        rows = (row for row in np.argsort(-scores) if row not in left_out and matches(items.get(f"w{row}"), where))
        return [f"w{row}" for row, _ in zip(rows, range(7), strict=False)]

    @given(FILTERS, st.integers(10, 2999))
    def check(where, row):
        for _ in range(2):  # the second time, the filter is remembered, and takes in the changes
            found = words_of(model.neighbors(f"w{row}", 7, where=where, deny=["w3"]))
            assert found == expected(units @ units[row], where, {row, 3})
            a, b, c = (1 + units[[0, 1, row]] @ units.T) / 2
            by_product = model.analogy("w0", "w1", f"w{row}", 7, method="mul", where=where)
            assert words_of(by_product) == expected(b * c / (a + 1e-6), where, {0, 1, row})
            assert model.fields(found) == [items[word] for word in found]
            changes = {key: random_fields(rng) if rng.random() < 0.7 else None for key in [*found, f"w{row + 1}"]}
            wordkin.update_items(changes)
            items.update(changes)

    check()


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"prize": 1}, "The choices: title, price, in_stock"),
        ({"price": {"$like": 1}}, r"The choices: \$eq, .*\$lte"),
        ({"title": {"$gt": "a"}}, "holds text"),
        ({"price": "5"}, "takes a number"),
        ({"price": True}, "takes a number"),
        ({"price": float("nan")}, "takes a number"),
        ({"in_stock": 1}, "true or false"),
        ({"price": {"$in": 5}}, "takes a list"),
        ({"price": {}}, "takes a number"),
        ({"$not": {"price": 1}}, r"\$and, \$or"),
        ({"$or": []}, "one or more"),
        ({"$or": [{"price": 1}] * 101}, "at most 100 conditions"),
        ({"price": {"$in": [1] * 10_001}}, "10,000 values"),
        (
            {"$or": [{"$or": [{"$or": [{"$or": [{"$or": [{"$or": [{"$or": [{"$or": [{"price": 1}]}]}]}]}]}]}]}]},
            "8 deep",
        ),
        ("price < 5", "names fields"),
    ],
)
def test_a_bad_filter_is_refused_with_the_choices(compass, tmp_path, where, cause):
    wordkin.set_items(write(tmp_path / "items.csv", shelves().replace("a0i0", "near")))
    with pytest.raises(wordkin.BadInput, match=cause):
        compass.neighbors("east", where=where)


def test_a_filter_needs_a_catalogue(compass):
    with pytest.raises(wordkin.BadInput, match="has no catalogue"):
        compass.neighbors("east", where={"price": 1})


def test_the_table_of_neighbours_takes_a_filter_and_fields(compass, tmp_path):
    wordkin.set_items(write(tmp_path / "items.csv", "key,title,score,tags\nbig,=1+1,1,a|b\nwest,West,2,c\nnear,x,9,\n"))
    asked = {"format": "neighbors", "where": {"score": {"$lt": 5}}, "fields": ["title", "score", "tags"]}
    compass.export(tmp_path / "top.parquet", **asked)
    rows = pyarrow.parquet.read_table(tmp_path / "top.parquet").to_pylist()
    assert [(row["rank"], row["neighbor"], row["title"], row["neighbor_score"]) for row in rows[:2]] == [
        (1, "big", "=1+1", 1),
        (2, "west", "West", 2),
    ]
    assert len(rows) == 8
    compass.export(tmp_path / "top.csv", **asked)
    first = next(csv.DictReader((tmp_path / "top.csv").read_text().splitlines()))
    assert (first["title"], first["tags"]) == ("'=1+1", "a|b")


@pytest.fixture
def shop(train, tmp_path):
    """`a3i99` is in the catalogue, and in no session."""
    wordkin.set_items(write(tmp_path / "items.csv", shelves() + "a3i99,Kind3,1,true\nodd,unheard,1,true\n"))
    return train(write(tmp_path / "log.csv", as_log(browsing())), feature_columns=["Title"], dim=32, **LOG)


def aisles(results):
    return {word.partition("i")[0] for word in words_of(results)}


def test_an_item_with_no_events_is_placed_by_its_title(shop):
    assert shop.count("a3i99") == 0 and "odd" not in shop and not shop.composed(["a3i99"])
    assert aisles(shop.neighbors("a3i99")) == {"a3"}
    assert "a3i99" in words_of(shop.recommend(["a3i1", "a3i2"], 11))
    assert shop.unknown(["a3i98"]) == [{"word": "a3i98", "reason": "not_in_vocabulary", "suggestions": []}]


def test_an_item_that_joins_later_answers_and_the_version_stays(shop):
    before, size = shop.neighbors("a5i0", 12), len(shop)
    wordkin.update_items({"new": {"title": "KIND5 thing", "in_stock": True}, "other": {"title": "kind6"}})
    assert shop.composed(["new", "a5i0"]) == ["new"] and shop.count("new") == 0
    assert aisles(shop.neighbors("new")) == aisles(shop.recommend(["new"])) == aisles(shop.context("new")) == {"a5"}
    assert "new" in words_of(shop.neighbors("a5i0", 12)) and "new" in words_of(shop.recommend(["a5i0"], 12))
    assert "new" in words_of(pickle.loads(pickle.dumps(shop)).analogy("a6i0", "other", "a5i0", 12, method="mul"))
    assert "new" not in words_of(shop.neighbors("a5i0", 12, min_count=1) + shop.neighbors("a5i0", 12, deny=["new"]))
    assert shop.neighbors("a5i0", 12, new_items=False) == before
    assert len(shop) == size and "new" not in shop and shop.compare(wordkin.load())["added_count"] == 0

    keys = [*shop.keys, "new", "other"]
    cosines = dict(zip(keys, np.array(shop.vectors(keys)) @ shop.vector("a5i0"), strict=True))
    in_stock = [
        key for key, fields in zip(keys, shop.fields(keys), strict=True) if fields["in_stock"] and key != "a5i0"
    ]
    assert words_of(shop.neighbors("a5i0", 20, where={"in_stock": True})) == sorted(in_stock, key=cosines.get)[:-21:-1]
    everything = words_of(shop.recommend(["a5i0", "other"], 1000))
    assert (
        words_of(shop.recommend(["a5i0", "other"], 9, where={"in_stock": True}))
        == [key for key in everything if key in in_stock][:9]
    )

    wordkin.update_items({"new": {"title": "kind7"}, "other": None})
    assert aisles(shop.neighbors("new")) == {"a7"} and shop.unknown(["other"])


def test_features_survive_continuing_and_alignment(shop, train, tmp_path):
    log = write(tmp_path / "later.csv", as_log(browsing(seed=1)))
    for options in ({"continue_from": "default"}, {"feature_columns": ["title"], "dim": 32, "seed": 2}):
        later = train(log, **options, **LOG)
        wordkin.update_items({(key := f"new-{later.ref}"): {"title": "kind5 thing"}})
        assert later.manifest["went_live"] and aisles(later.neighbors(key, min_count=1)) == {"a5"}


def test_feature_columns_say_what_is_missing(train, tmp_path):
    log = write(tmp_path / "log.csv", as_log(browsing(50)))
    with pytest.raises(wordkin.BadInput, match="needs a catalogue"):
        train(log, feature_columns=["title"], **LOG)
    wordkin.set_items(write(tmp_path / "items.csv", "sku,title\nA0I1,mug\n"))
    with pytest.raises(wordkin.BadInput, match="has no column 'name'"):
        train(log, feature_columns=["name"], **LOG)
    with pytest.raises(wordkin.BadInput, match="the catalogue such as 'A0I1'"):
        train(log, feature_columns=["title"], **LOG)
