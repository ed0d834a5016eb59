"""A catalogue's schema and `sql`, through a server."""

import json

import pytest

import wordkin
from tests.support import COMPASS, LOG, as_log, browsing, plant, write

TABLE = "code;label;price;tags\neast;East;1.200;a b\nnear;Near;950;c, d\n"


def test_a_preview_shows_the_schema_that_an_upload_then_gets(server):
    plant(server.models, COMPASS, "schema")
    server.put("/corpora/schema.csv", content=TABLE)
    shown = server.get("/corpora/schema.csv/preview?catalogue=schema&decimal=,").json()
    assert shown["catalogue"]["key_column"] is None and shown["catalogue"]["fields"]["price"] == "number"
    assert server.get("/corpora/schema.csv/preview?catalogue=schema").json()["option"] == "decimal"
    asked = {"key_column": "code", "title_column": "label", "decimal": ",", "kinds": json.dumps({"tags": "list"})}
    shown = server.get("/corpora/schema.csv/preview", params={"catalogue": "schema", **asked}).json()["catalogue"]
    assert server.get("/models/schema/items").status_code == 404
    server.put("/models/schema/items", params=asked, content=TABLE)
    server.delete("/corpora/schema.csv")
    summary = server.get("/models/schema/items").json()
    assert summary.items() <= shown.items() and summary["title_column"] == "label"
    assert server.get("/models/schema/items/east").json()["fields"] == {"label": "East", "price": 1200, "tags": ["a b"]}
    for kinds in ("tags=list", '{"tags": "set"}', "[]"):
        assert server.put("/models/schema/items", params={"kinds": kinds}, content=TABLE).json()["option"] == "kinds"


def test_a_client_runs_sql_and_the_server_never_does(server, tmp_path):
    sql = f"SELECT * FROM '{write(tmp_path / 'log.csv', as_log(browsing(100)))}'"
    remote = wordkin.connect(server.url, "queried")
    remote.set_items(sql="SELECT * FROM (VALUES ('x1', 'a'), ('x2', 'b')) AS _(sku, tag)", kinds={"tag": "list"})
    status = remote.submit(sql=sql, epochs=1, **LOG).wait()
    assert "keys_differ" in [note["code"] for note in status["notes"]] and "SELECT" not in json.dumps(remote.manifest)
    local = wordkin.load("queried", server.models)
    assert remote.evaluate(sql=sql, **LOG) == local.evaluate(sql=sql, **LOG)

    remote.set_items(sql=f"SELECT DISTINCT item AS sku, 'sale' AS tag FROM ({sql})")
    (found,) = remote.recommend_batch([[local.keys[0]]], where={"tag": "sael"})
    assert not found and "'sale'" in found.notes[0]["message"]
    for path in ("/train", "/evaluate"):
        assert "Unknown option 'sql'" in server.post(path, json={"sql": sql}).json()["detail"]
    assert server.put("/models/queried/items", params={"sql": sql}, content="sku\na\n").status_code == 422
    with pytest.raises(wordkin.BadInput, match="not both"):
        remote.set_items(tmp_path / "log.csv", sql=sql)
