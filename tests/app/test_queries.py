"""The query routes, and the commands that must print the same documents."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import numpy as np
import pytest
from openai import BadRequestError, OpenAI

import wordkin
from tests.harness.processes import Server
from tests.support import COMPASS, SENTENCE, named, plant, run, run_json, words_of, write

RATED = "east near 3\neast north 2\neast west 1\n"
BOTH_WAYS = {
    "vector big": ("/vector/big", None),
    "vector big nope": ("/vectors", {"words": ["big", "nope"]}),
    "neighbors east -k 2": ("/neighbors/east?k=2", None),
    "neighbors east nope --deny near": ("/neighbors", {"words": ["east", "nope"], "deny": ["near"]}),
    "neighbors --vector 1,2 --allow big": ("/neighbors", {"vectors": [[1, 2]], "allow": ["big"]}),
    "analogy east near big --method mul": ("/analogy", {"a": "east", "b": "near", "c": "big", "method": "mul"}),
    "analogy --positive east --weighted north -2": (
        "/analogy",
        {"positive": ["east"], "negative": [{"word": "north", "weight": 2}]},
    ),
    "similarity east big": ("/similarity", {"a": "east", "b": ["big"]}),
    "odd-one-out near big west": ("/odd-one-out", {"words": ["near", "big", "west"]}),
    "words --prefix n --limit 1": ("/words?prefix=n&limit=1", None),
    "embed east": ("/v1/embeddings", {"input": "east"}),
    "evaluate rated.txt": ("/evaluate", {"files": {"rated.txt": RATED}}),
}


@pytest.mark.parametrize("command", BOTH_WAYS)
def test_a_command_prints_its_routes_document(server, command):
    path, body = BOTH_WAYS[command]
    response = server.post(path, json=body) if body else server.get(path)
    write(server.folder / "rated.txt", RATED)
    assert response.json()["model"] == "default@1"
    assert run_json(*command.split(), cwd=server.folder) == response.json()
    assert run(*command.split(), cwd=server.folder).stdout.strip()


@pytest.mark.parametrize(
    ("query", "expected"),
    [("deny=near", ["big", "north", "west"]), ("deny=near&deny=big&k=1", ["north"]), ("allow=west&allow=x", ["west"])],
)
def test_the_filters_work_on_a_get(server, query, expected):
    assert words_of(server.get(f"/neighbors/east?{query}").json()["results"]) == expected


def test_no_route_ignores_a_query_parameter(server):
    paths = server.get("/openapi.json").json()["paths"]
    for path, methods in paths.items():
        for method in methods:
            response = server.http.request(method, re.sub(r"\{\w+\}", "x", path) + "?topn=3")
            assert (response.status_code, "'topn'" in response.json()["detail"]) == (
                400 if path.startswith("/v1") else 422,
                True,
            ), (method, path)
    assert len(paths) > 20
    assert server.post("/neighbors?k=1", json={"words": ["east"]}).status_code == 422
    assert server.get("/vector/east?k=1").status_code == server.get("/neighbors/east?k=1&k=2").status_code == 422
    assert server.get("/?utm_source=mail").status_code == 200


def test_compass_over_http(server):
    results = server.get("/neighbors/east?k=100").json()["results"]
    assert [(result["word"], result["score"]) for result in results] == [
        ("near", 0.8),
        ("big", 0.6),
        ("north", 0),
        ("west", -1),
    ]
    assert server.get("/vector/big").json() == {"word": "big", "vector": [6, 8], "count": None, "model": "default@1"}
    assert server.post("/odd-one-out", json={"words": ["near", "west", "big"]}).json()["word"] == "west"
    assert server.get("/words?prefix=n&limit=1&offset=1").json()["words"] == [{"word": "north", "count": None}]


def test_requests_that_share_a_pass_each_get_their_own_answer(server):
    model = plant(server.models, named(np.random.default_rng(0).normal(size=(3000, 40))), "shared")

    def ask(n):
        a, b, c, k = f"w{n}", f"w{n + 1}", f"w{n + 2}", 1 + n % 3
        plain = server.post("/analogy", json={"a": a, "b": b, "c": c, "k": k, "model": "shared"}).json()
        assert plain == server.post("/analogy?model=shared", json={"positive": [b, c], "negative": [a], "k": k}).json()
        found = server.get(f"/neighbors/{a}", params={"k": k, "model": "shared@1"}).json()
        assert found["results"] == [hit._asdict() | {"count": None} for hit in model.neighbors(a, k)]

    with ThreadPoolExecutor(24) as pool:
        list(pool.map(ask, range(200)))


def test_any_key_can_be_asked_for(server):
    keys = ["km/h", "c#", "50%", "%2F", "a+b", "what?", "사과/NNG", "/", "a\n", "<b>"]
    assert server.train(model="keys", sentences=[[*keys, "..", "a"]])["state"] == "succeeded"
    for key in keys:
        assert server.get(f"/vector/{quote(key, safe='')}?model=keys").json()["word"] == key
    assert server.post("/vectors", json={"words": [".."], "model": "keys"}).json()["words"] == [".."]


def test_context_is_the_same_through_both(server):
    server.train(model="textbook", text=SENTENCE, positional=True, window=2)
    answer = server.get("/context/books?offset=2&model=textbook").json()
    assert words_of(answer["results"])[0] == "drink"
    assert run_json("context", "books", "--offset", 2, "--model", "textbook", cwd=server.folder) == answer


def test_composed_words_are_marked(server):
    server.train(model="subwords", text=SENTENCE, subwords=True)
    assert server.get("/vector/drinking?model=subwords").json()["composed"] is True
    assert server.get("/neighbors/drinking?model=subwords").json()["composed"] == ["drinking"]
    assert "composed" not in server.get("/neighbors/drink?model=subwords").json()


def test_unknown_words_are_all_listed_and_cost_a_batch_nothing(server):
    response = server.post("/analogy", json={"a": "eats", "b": "near", "c": "zzz"})
    assert (response.status_code, response.headers["content-type"]) == (404, "application/problem+json")
    assert [(entry["word"], entry["suggestions"]) for entry in response.json()["unknown"]] == [
        ("eats", ["east"]),
        ("zzz", []),
    ]
    batch = server.post("/vectors", json={"words": ["zzz", "east"]}).json()
    assert batch["vectors"] == [None, [1, 0]] and words_of(batch["unknown"]) == ["zzz"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "detail"),
    [
        ("GET", "/neighbors/east?k=0", None, 422, "k:"),
        ("GET", "/neighbors/east?k=10001", None, 422, "10000"),
        ("GET", "/vector/east?model=nope", None, 404, "no model named 'nope'"),
        ("GET", "/vector/east?model=../x", None, 422, "does not name a model"),
        ("GET", "/context/east", None, 409, "no W'"),
        ("GET", "/nowhere", None, 404, "Not Found"),
        ("POST", "/analogy", '{"a": "east", "b": "near", "c": ["big"]}', 422, "c:"),
        ("POST", "/analogy", '{"a": "east", "b": "near", "c": "big", "kk": 1}', 422, "Unknown option 'kk'"),
        ("POST", "/analogy", "{", 422, "not valid JSON"),
        ("POST", "/analogy", '{"a": "east"}', 422, "all of a, b and c"),
        ("POST", "/vectors", '{"words": ["\\ud800"]}', 422, "not valid JSON"),
        ("POST", "/vectors", str({"words": ["a"] * 10_001}).replace("'", '"'), 422, "10000"),
        ("POST", "/neighbors", '{"vectors": [[1]]}', 422, "dim 2"),
        ("POST", "/train", '{"sentences": ["a b", "c d"]}', 422, '[["a", "b"], ["c", "d"]]'),
        ("POST", "/train", '{"text": "a b", "negatives": 0}', 422, "negatives"),
        ("POST", "/train", '{"text": "a b", "learning_rate": 1000}', 422, "learning_rate"),
        ("POST", "/train", '{"text": "a b", "vector_size": 3}', 422, "Did you mean 'dim'"),
        ("POST", "/train", '{"text": "a b", "continue_from": "default@9"}', 404, "no version 9"),
        ("POST", "/train", '{"text": "a b", "corpus": "c"}', 422, "exactly one"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_are_problem_documents(server, method, path, body, status, detail):
    response = server.http.request(method, path, content=body)
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert detail in response.json()["detail"] and response.json()["code"]


def test_the_openai_client_gets_embeddings(server):
    embeddings = OpenAI(base_url=f"{server.url}/v1", api_key="unused").embeddings
    for options in ({}, {"encoding_format": "float"}):
        answer = embeddings.create(model="default", input=["east zzz", "big"], **options)
        assert [item.embedding for item in answer.data] == [[1, 0], pytest.approx([0.6, 0.8])]
        assert (answer.model, answer.usage.total_tokens) == ("default@1", 3)
    assert (
        embeddings.create(model="default", input="east", encoding_format="base64").data[0].embedding == "AACAPwAAAAA="
    )
    with pytest.raises(BadRequestError, match="has no word"):
        embeddings.create(model="default", input="zzz")


def test_every_worker_follows_a_promotion_and_survives_a_bad_one(tmp_path):
    with Server(tmp_path, "--workers", 2, "--no-trainer", cached_versions=1) as server:

        def seen():
            answers = (server.get("/vector/big", headers={"Connection": "close"}).json() for _ in range(12))
            return {(answer["model"], *answer["vector"]) for answer in answers}

        assert server.get("/ready").status_code == 200
        plant(server.models, COMPASS)
        assert seen() == {("default@1", 6, 8)}
        plant(server.models, COMPASS | {"big": (8, 6)})
        assert seen() == {("default@2", 8, 6)}
        assert server.put("/models/default/aliases/live", json={"version": 1}).json()["aliases"] == ["live"]
        assert seen() == {("default@1", 6, 8)}
        os.remove(server.models / "default/2/vectors.npy")
        assert "vectors.npy" in server.put("/models/default/aliases/live", json={"version": 2}).json()["detail"]
        assert seen() == {("default@1", 6, 8)}
        assert server.delete("/models/default@1").status_code == 409
        assert server.delete("/models/default@2").status_code == 204
        assert run_json("models", cwd=tmp_path) == server.get("/models").json()
        assert 'route="/vector/{word}",status="200"} 48.0' in server.get("/metrics").text


def test_a_model_round_trips_through_export_and_import(server):
    exported = server.get("/models/default/export?format=word2vec-text")
    assert exported.text.startswith("5 2\neast 1.0 0.0\n")
    imported = server.post("/models/copy/import", content=exported.content)
    assert (imported.status_code, imported.json()["model"]) == (201, "copy@1")
    assert server.get("/vector/Big?model=copy").json()["vector"] == [6, 8]


@pytest.mark.parametrize("content", [None, '{"highest": 1, "aliases": {"live": "one"}}'])
def test_with_a_damaged_state_the_loaded_version_goes_on_and_a_new_server_is_not_ready(tmp_path, content):
    plant(tmp_path / "models", COMPASS)
    state = tmp_path / "models/default/state.json"
    with Server(tmp_path, "--no-trainer") as running:
        state.unlink() if content is None else state.write_text(content)
        refused = running.post("/models/default/import", content="a 1 0\nb 0 1\nc 1 1\n")
        assert (refused.status_code, refused.json()["code"]) == (503, "damaged")
        with Server(tmp_path, "--no-trainer") as new:
            for query in ("", "?model=default", "?model=default@live"):
                assert running.get(f"/vector/big{query}").json()["model"] == "default@1"
                assert new.get(f"/vector/big{query}").json()["code"] == "damaged"
            assert new.get("/ready").status_code == 503 and "state.json" in new.get("/models").text
            assert new.put("/models/default/aliases/live", json={"version": 1}).is_success
            assert new.get("/ready").is_success and new.get("/vector/big").is_success


def test_a_prefix_finds_a_phrase_as_it_is_typed(server, tmp_path):
    wordkin.import_vectors(write(tmp_path / "v.txt", "new_york 1 0\nnewt 0 1\nnew_year 1 1\n"), "places", server.models)
    found = server.get("/words", params={"prefix": "New Y", "model": "places"}).json()["words"]
    assert [entry["word"] for entry in found] == ["new_york", "new_year"]


def test_the_map_keeps_each_group_together(server):
    rng = np.random.default_rng(0)
    groups = np.arange(600) % 6
    plant(server.models, named(rng.normal(size=(6, 30))[groups] + 0.7 * rng.normal(size=(600, 30))), "grouped")
    found = server.get("/map?model=grouped").json()
    places = np.array([found["x"], found["y"]]).T
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(1)[:, 1]
    assert (groups[nearest] == groups).mean() > 0.95 and found["words"][:2] == ["w0", "w1"]
    assert (
        sum(np.bincount(groups[np.equal(found["clusters"], cluster)]).max() for cluster in set(found["clusters"])) > 570
    )
    assert len(server.get("/map").json()["x"]) == 5 and len(server.get("/map?limit=1").json()["x"]) == 1


def test_a_preview_shows_a_table_as_training_reads_it(server):
    files = {
        "titled.csv": (
            "Orders\n\nid;sku\n1;007\n2;\n",
            {"columns": ["id", "sku"], "rows": [["1", "007"], ["2", None]]},
        ),
        "nested.jsonl": ('{"text": "a b", "meta": {"x": 1}}\n', {"columns": ["text", "meta"], "rows": [["a b", None]]}),
        "prose.txt": ("One line.\nAnother.\n", {"columns": [], "rows": [["One line."], ["Another."]]}),
    }
    for name, (content, expected) in files.items():
        server.put(f"/corpora/{name}", content=content)
        assert server.get(f"/corpora/{name}/preview").json() == expected
