import json
import re

import wordkin
from tests.harness.processes import Server
from tests.support import COMPASS, LOG, as_log, browsing, plant, run, run_json, shelves, words_of, write

COSTS = "key,title,cost\nnear,Near,1\nbig,Big,9\na/b,Slash,2\n"


def test_a_shop_goes_from_its_catalogue_to_a_new_product(server):
    loaded = server.put("/models/store/items?key_column=sku", content=shelves()).json()
    assert loaded["fields"] == {"title": "text", "price": "number", "in_stock": "boolean"}
    job = server.submit(model="store", text=as_log(browsing()), feature_columns=["title"], dim=32, **LOG)
    server.patch("/models/store/items", json={"items": {"new": {"title": "kind5 thing", "in_stock": True}}})
    assert server.finish(job)["live"]  # its snapshot was taken before that change

    asked = {"model": "store", "k": 6, "where": {"in_stock": True}, "fields": ["price"]}
    answer = server.post("/recommend", json={"items": ["a5i0"], **asked}).json()
    found = {result.pop("word"): result for result in answer["results"]}
    assert set(found) == {"a5i2", "a5i4", "a5i6", "a5i8", "a5i10", "new"}
    assert found["a5i2"]["fields"] == {"price": 2.5} and found["new"]["composed"] and "composed" not in found["a5i2"]
    by_address = server.get("/neighbors/new", params=asked | {"where": json.dumps(asked["where"])}).json()
    flags = ["--where", json.dumps(asked["where"]), "--fields", "price", "--model", "store", "--models", server.models]
    assert by_address == run_json("neighbors", "new", "-k", 6, *flags) and by_address["composed"] == ["new"]
    assert server.post("/neighbors", json={"words": ["new"], **asked}).json()["results"] == [by_address["results"]]
    assert "new" in words_of(server.get("/neighbors/a5i0?model=store&k=12").json()["results"])
    assert "new" not in words_of(server.get("/neighbors/a5i0?model=store&k=12&new_items=false").json()["results"])
    assert server.get("/vector/new?model=store").json()["composed"]
    assert server.post("/vectors", json={"words": ["new"], "model": "store"}).json()["words"] == ["new"]

    server.patch("/models/store/items", json={"items": {"new": None, "a5i2": {"in_stock": False}}})
    assert not {"new", "a5i2"} & set(
        words_of(server.post("/recommend", json={"items": ["a5i0"], **asked}).json()["results"])
    )
    assert server.get("/models/store/items/a5i2").json()["fields"] == {
        "title": "kind5 thing",
        "price": 2.5,
        "in_stock": False,
    }
    assert server.get("/models/store/items/new").status_code == 404
    assert server.get("/neighbors/a5i0", params={"model": "store", "where": "{"}).status_code == 422
    assert server.delete("/models/store/items").status_code == 204
    assert server.get("/models/store/items").status_code == 404


def test_a_client_with_no_key_sees_only_the_public_fields(tmp_path):
    settings = {"api_key": "admin", "read_key": "reader", "public_reads": True, "public_fields": "title, colour"}
    admin, reader = ({"Authorization": f"Bearer {key}"} for key in ("admin", "reader"))
    with Server(tmp_path, "--no-trainer", "--workers", 2, **settings) as server:
        plant(server.models, COMPASS)
        assert server.put("/models/default/items", content=COSTS, headers=reader).status_code == 403
        assert server.patch("/models/default/items", json={"items": {"big": None}}).status_code == 401
        assert run("items", write(tmp_path / "items.csv", COSTS), "--models", server.models).returncode == 0
        assert server.get("/models/default/items/a%2Fb").json() == {"key": "a/b", "fields": {"title": "Slash"}}
        assert server.post("/fields", json={"words": ["big", "x"]}).json()["fields"] == [{"title": "Big"}, None]
        assert server.get("/models/default/items").json()["fields"] == {"title": "text"}
        for asked in ({"where": '{"cost": 9}'}, {"fields": "cost"}):
            assert server.get("/neighbors/east", params=asked, headers=reader).status_code == 200
            refusal = server.get("/neighbors/east", params=asked, headers={"Authorization": "Bearer wrong"})
            assert refusal.json()["detail"] == "There is no field 'cost'. The choices: title."
        for title in "abcdef":  # each connection may reach either worker
            server.patch("/models/default/items", json={"items": {"near": {"title": title}}}, headers=admin)
            found = server.get("/neighbors/east?fields=title", headers={"Connection": "close"}).json()["results"]
            assert [result["fields"]["title"] for result in found] == [title, "Big", None, None]


def test_a_client_with_no_key_learns_no_items_sales(tmp_path):
    wordkin.set_items(write(tmp_path / "items.csv", shelves()), models=tmp_path / "models")
    options = {"feature_columns": ["title", "price"], "dim": 8, "progress": False}
    wordkin.train(write(tmp_path / "log.csv", as_log(browsing(300))), models=tmp_path / "models", **options, **LOG)
    plant(tmp_path / "models", COMPASS, "text", counts=[5, 4, 3, 2, 1])
    with Server(tmp_path, "--no-trainer", api_key="admin", public_reads=True, public_fields="title") as server:

        def asked(headers):
            texts = [
                server.get(path, headers=headers).text
                for path in (
                    "/words",
                    "/vector/a0i1",
                    "/neighbors/a0i1",
                    "/context/a0i1",
                    "/compare?old=default&new=default",
                )
            ]
            bodies = {
                "/vectors": {"words": ["a0i1"]},
                "/odd-one-out": {"words": ["a0i1", "a0i2"]},
                "/recommend": {"items": ["a0i1"]},
            }
            texts += [server.post(path, json=body, headers=headers).text for path, body in bodies.items()]
            return [bool(re.search(r'"counts?":\[?\d', text)) for text in texts]

        assert not any(asked({})) and all(asked({"Authorization": "Bearer admin"}))
        popular = server.post("/recommend", json={"items": ["nothing"], "k": 2}).json()["results"]
        assert [result["score"] for result in popular] == [1, 0.5]
        refused = [server.get("/neighbors/a0i1?min_count=5"), server.get("/shared-contexts?a=a0i1&b=a0i2")]
        refused.append(server.post("/v1/embeddings", json={"input": "a0i1 a0i2"}))
        assert [response.status_code for response in refused] == [403] * 3
        for path in ("/models?name=default", "/models/default"):
            assert not re.search("price|tokens|blend", server.get(path).text)
        assert server.get("/vector/east?model=text").json()["count"] == 5
