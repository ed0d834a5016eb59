"""A shop over time: returning customers, lists for a night's job, items that retire, and the gate's match."""

import csv
import shutil

import numpy as np
import pyarrow.parquet
import pytest

import wordkin
from tests.support import LOG, browsing, run, shelves, words_of, write
from wordkin.search.blend import feature_names
from wordkin.search.sessions import Histories, Sessions

COLUMNS = LOG | {"time_column": "at", "customer_column": "who"}
DAY, NEW_YEAR, DAYS = 86_400, 1_704_067_200, 200


def orders():
    """Each is a walk along an aisle, and then one of its customer's three habits. `gone` sells only in the first month."""
    rng = np.random.default_rng(0)
    habits = rng.integers(150, size=(100, 3))
    for number, items in enumerate(browsing(2500)):
        who, time = rng.integers(100), NEW_YEAR + number * DAYS * DAY // 2500
        items = ["gone" if item == "a0i5" and number < 400 else item for item in items]
        yield number, "=cmd" if who == 0 else f"c{who}", time, [*items, f"h{rng.choice(habits[who])}"]


ORDERS = list(orders())


def as_csv(chosen):
    rows = (
        f"{number},{who},{time + at},{item}\n" for number, who, time, items in chosen for at, item in enumerate(items)
    )
    return "session,who,at,item\n" + "".join(rows)


def history_of(customer):
    return [items for _, who, _, items in ORDERS[:2200] if who == customer]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("customers")


@pytest.fixture(scope="module")
def shop(folder):
    """`twin` has never sold, and has the features of a3i5, which alone has its title."""
    products = shelves().replace("a3i5,kind3", "a3i5,red kind3") + "twin,red kind3 thing,1,True\n"
    wordkin.set_items(write(folder / "products.csv", products), "sku", models=folder / "models")
    log = write(folder / "log.csv", as_csv(ORDERS[:2200]))
    return wordkin.train(log, models=folder / "models", progress=False, epochs=6, feature_columns=["title"], **COLUMNS)


def test_a_history_brings_a_customers_habits_and_the_report_says_by_how_much(shop):
    history = history_of("c7")
    habits = {items[-1] for items in history}
    assert habits == set(words_of(found := shop.recommend([], k=3, history=history))) and found.fallback is None
    cart = words_of(shop.recommend(["a3i3", "a3i4"], k=6, history=history))
    assert habits | {"a3i5", "a3i6"} <= set(cart) and "a3i4" not in cart
    holdout = shop.manifest["holdout"]
    assert holdout["customers"]["cart"]["score"] > max(
        holdout["hit_rate"], holdout["customers"]["cart"]["own_frequent"]
    )
    assert holdout["with_repeats"]["cases"] >= holdout["cases"]


def test_a_batch_may_mix_every_kind_of_question(shop):
    asked = [([], None), (["a1i1"], None), ([], history_of("c1")), (["a1i1"], history_of("c2")), (["x"], [[], ["y"]])]
    batch = shop.recommend_batch([items for items, _ in asked], histories=[history for _, history in asked])
    assert batch == [shop.recommend(items, history=history) for items, history in asked]
    assert [found.fallback for found in batch] == ["popular", None, None, None, "popular"]
    assert words_of(batch[-1].unknown) == ["x", "y"]


@pytest.mark.parametrize("items", [[], ["a1i1", "a1i2"]])
def test_the_search_with_a_history_misses_no_item(shop, items):
    history, sold = history_of("c3"), [item for item, count in shop.words() if count]
    rows, ranker = shop.view.lexicon.rows, shop.view.ranker.with_history(has_items=bool(items))
    every = ranker.candidates(
        ranker.queries(Sessions.of([rows(items)], Histories.of([list(map(rows, history))]))), np.arange(len(sold))[None]
    )
    blend = shop.manifest["history_blends"]["cart" if items else "next_session"]
    scores = every.features @ [blend["weights"][name] for name in feature_names(blend)]
    expected = np.sort(scores[~np.isin(every.rows, rows(items))])[::-1][:40]
    assert [hit.score for hit in shop.recommend(items, k=40, history=history, allow=sold)] == pytest.approx(
        expected, abs=1e-4
    )
    own = dict(zip(feature_names(blend), every.features[every.rows == rows(history[0][-1:])[0]][0], strict=True))
    ages = [age for age, earlier in enumerate(history[::-1]) if history[0][-1] in earlier]
    assert [own["own_count"], own["own_since"], own["own_first"]] == pytest.approx(
        np.log([len(ages), ages[0] + 1, ages[-1] + 1])
    )


def test_every_customer_gets_the_list_that_they_would_be_served(shop, folder):
    options = {"k": 4, "where": {"in_stock": True}, "fields": ["price"]}
    table = shop.recommend_all(folder / "log.csv", **options)
    assert (table.column_names, table.num_rows) == (["customer", "rank", "item", "score", "price"], 400)
    for customer in ("c5", "=cmd"):
        own = [row["item"] for row in table.to_pylist() if row["customer"] == customer]
        assert own == words_of(shop.recommend(history=history_of(customer), **options))
    done = run(
        "recommend", "--log", folder / "log.csv", "--output", folder / "lists.csv", "--models", folder / "models"
    )
    assert done.returncode == 0, done.stderr
    with (folder / "lists.csv").open(newline="") as file:
        customers = {row["customer"] for row in csv.DictReader(file)}
    assert len(customers) == 100 and "'=cmd" in customers


def test_the_export_has_what_is_shown_beside_each_item(shop, tmp_path):
    shop.export(tmp_path / "beside.parquet", "recommendations", k=3, deny=["a1i2"])
    lists = shop.recommend_batch([[item] for item in shop.keys], k=3, deny=["a1i2"])
    table = pyarrow.parquet.read_table(tmp_path / "beside.parquet")
    assert table["neighbor"].to_pylist()[: 3 * len(shop)] == [hit.word for found in lists for hit in found]


def test_an_item_that_stopped_selling_retires(shop):
    assert shop.manifest["active_days"] <= 90
    for ask in (
        lambda **options: shop.neighbors("a0i4", **options),
        lambda **options: shop.recommend(["a0i4"], **options),
    ):
        assert "gone" not in words_of(ask(k=30)) + words_of(ask(k=len(shop), active_days=100))
        for lifting in ({"active_days": 0}, {"active_days": 190}, {"allow": shop.keys}, {}):
            assert "gone" in words_of(ask(k=30 if lifting else len(shop), **lifting))
        assert "twin" in words_of(ask(k=len(shop), active_days=1))


def test_an_item_that_never_sold_stays_behind_its_twin(shop, folder):
    wordkin.update_items({"later twin": {"title": "red kind3 thing"}}, models=folder / "models")
    for found in map(words_of, shop.recommend_batch([[f"a3i{at}"] for at in range(12) if at != 5], k=len(shop) - 10)):
        assert found.index("a3i5") < min(found.index("twin"), found.index("later twin"))
    assert {"twin", "later twin"} <= set(words_of(shop.recommend(["a3i5"], k=15)))


@pytest.mark.filterwarnings("ignore:.*not live")
@pytest.mark.parametrize(
    ("chosen", "options", "judged_by", "faults"),
    [
        (ORDERS, {"epochs": 6}, "match", set()),
        (ORDERS[2100:], {"continue_from": "default"}, "match", set()),
        (ORDERS[:2200] * 2, {"epochs": 6}, "margin", set()),
        (ORDERS[:900], {"epochs": 6}, "margin", {"freshness"}),
        (ORDERS, {"epochs": 1, "max_vocab": 200}, "match", {"match"}),
    ],
)
def test_the_gate_judges_a_retrain_against_the_live_version(shop, folder, tmp_path, chosen, options, judged_by, faults):
    models = shutil.copytree(folder / "models", tmp_path / "models")
    log = write(tmp_path / "log.csv", as_csv(chosen))
    manifest = wordkin.train(log, models=models, progress=False, **COLUMNS, **options).manifest
    checks = {check["name"]: check["passed"] for check in manifest["gate"]["checks"]}
    assert judged_by in checks and not any(checks[name] for name in faults) and manifest["went_live"] == (not faults)
    if "continue_from" in options:
        assert all(manifest[fact] == shop.manifest[fact] for fact in ("history_blends", "active_days"))
        assert "gone" not in words_of(wordkin.load("default", models).neighbors("a0i4", k=30))
