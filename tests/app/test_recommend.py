"""The route and the command give what Python gives."""

import io
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet
import pytest
from prometheus_client.parser import text_string_to_metric_families

import wordkin
from tests.support import LOG, as_log, browsing, run, run_json, words_of, write


@pytest.fixture(scope="module")
def job(server):
    return server.train(model="shop", text=as_log(browsing()), **LOG)


@pytest.fixture(scope="module")
def model(server, job):
    return wordkin.load("shop", server.models)


def ask(server, **body):
    return server.post("/recommend", json={"model": "shop", **body})


def test_the_job_has_the_hit_rate_and_the_baselines(job, model):
    assert job["holdout"] == model.manifest["holdout"]
    assert job["holdout"]["baselines"]["popular"]["hit_rate"] < 0.1 < 0.9 < job["holdout"]["hit_rate"]


def test_requests_that_arrive_together_each_get_their_own_answer(server, model):
    bodies = [
        {"items": items, "k": 1 + at % 7, "repeats": at % 2 == 0} for at, items in enumerate(browsing(120, seed=1))
    ]
    with ThreadPoolExecutor(16) as clients:
        answers = list(clients.map(lambda body: ask(server, **body).json(), bodies))
    assert [words_of(answer["results"]) for answer in answers] == [words_of(model.recommend(**body)) for body in bodies]


def test_unknown_items_are_listed_and_a_batch_has_an_entry_for_each_session(server, model):
    one = ask(server, items=["a1i1", "gone"], k=2, deny=["a1i2"]).json()
    assert (words_of(one["unknown"]), one["fallback"]) == (["gone"], None)
    assert words_of(one["results"]) == words_of(model.recommend(["a1i1"], k=2, deny=["a1i2"]))
    batch = ask(server, sessions=[["a1i1"], [404]], k=2).json()
    assert (batch["fallback"], words_of(batch["unknown"])) == ([None, "popular"], ["404"])
    assert list(map(words_of, batch["results"])) == list(map(words_of, model.recommend_batch([["a1i1"], [404]], k=2)))
    assert (
        run_json("recommend", "a1i1", "gone", "-k", 2, "--deny", "a1i2", "--model", "shop", "--models", server.models)
        == one
    )


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"history": ["a"]},
        {"sessions": [["a"], []], "histories": [[]]},
        {"items": [], "histories": [[]]},
        {"items": ["a"], "sessions": [["a"]]},
        {"items": [None]},
    ],
)
def test_bad_sessions_are_a_422(server, job, body):
    assert ask(server, **body).status_code == 422


def test_later_sessions_score_alike_through_each_interface(server, model, tmp_path):
    later = write(tmp_path / "later.csv", as_log(browsing(50, seed=2)))
    expected = model.evaluate(later, k=2, **LOG)
    body = {"model": "shop", "files": {"later.csv": later.read_text()}, "k": 2, **LOG}
    assert server.post("/evaluate", json=body).json() == expected
    flags = "--session-column=session", "--item-column=item", "-k", 2, "--model", "shop", "--models", server.models
    assert run_json("evaluate", later, *flags) == expected
    assert f"{expected['results'][0]['baselines']['counts']['hit_rate']:.4f}" in run("evaluate", later, *flags).stdout


def test_the_table_of_neighbours_comes_over_http(server, model):
    answer = server.get("/models/shop/export", params={"format": "neighbors", "k": 2})
    table = pyarrow.parquet.read_table(io.BytesIO(answer.content))
    assert (table.num_rows, table["neighbor"][:2].to_pylist()) == (
        2 * len(model),
        words_of(model.neighbors(table["word"][0].as_py(), 2)),
    )


def test_a_history_gives_the_same_through_each_interface(server, model):
    history, flags = [["a5i1", "gone"], ["a6i1", "a5i1"]], ("--model", "shop", "--models", server.models)
    one = ask(server, history=history).json()
    assert (
        words_of(one["results"]) == words_of(model.recommend(history=history)) and one["results"][0]["word"] == "a5i1"
    )
    assert run_json("recommend", "--history", json.dumps(history), *flags) == one
    asked = {"sessions": [[], ["a1i1"], []], "histories": [history, history, None]}
    with wordkin.connect(server.url, model="shop") as remote:
        for found, expected in zip(remote.recommend_batch(**asked), model.recommend_batch(**asked), strict=True):
            assert (found, found.fallback, list(found.unknown)) == (expected, expected.fallback, expected.unknown)


def test_the_metrics_have_the_live_version_and_count_fallbacks_and_unknown_items(server, job):
    def metrics():
        families = text_string_to_metric_families(server.get("/metrics").text)
        return Counter(
            {one.name: one.value for family in families for one in family.samples if one.labels == {"model": "shop"}}
        )

    before = metrics()
    ask(server, sessions=[["a1i1", "gone"], []])
    ask(server, items=["gone"])
    after, names = metrics(), ("recommendations", "recommendation_fallbacks", "session_items", "unknown_items")
    assert [(after - before)[f"wordkin_{name}_total"] for name in names] == [3, 2, 3, 2]
    assert after["wordkin_live_version"] == 1 and after["wordkin_live_version_age_seconds"] > 0
