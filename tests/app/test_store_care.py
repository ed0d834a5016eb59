"""A read-only store, leftovers, and a store of many versions."""

import os
import shutil
import time
from contextlib import contextmanager

import pytest
import sqlalchemy

import wordkin
from tests.harness.processes import WORDKIN, Server, wait_for
from tests.support import COMPASS, SENTENCE, plant, write
from wordkin.store import changes
from wordkin.store.leftovers import clear_leftovers
from wordkin.store.registry import Store
from wordkin.system.disk import replacing
from wordkin_app.jobs.database import database_url
from wordkin_app.settings import Settings

# Root ignores a file's mode, unless it gives that up.
AS_ANYONE = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


@contextmanager
def read_only(root):
    folders = [root, *(path for path in root.rglob("*") if path.is_dir())]
    for folder in folders:
        folder.chmod(0o555)
    try:
        yield
    finally:
        for folder in folders:
            folder.chmod(0o755)


def test_a_read_only_store_is_served_and_one_unreadable_folder_spoils_nothing_else(tmp_path):
    plant(tmp_path / "models", COMPASS), plant(tmp_path / "models", COMPASS, "private")
    wordkin.update_items({"near": {"price": 1}}, models=tmp_path / "models")
    shutil.rmtree(tmp_path / "models/default/.verified")
    with read_only(tmp_path / "models"):
        (tmp_path / "models/private").chmod(0)
        with Server(tmp_path, "--workers", 2, command=(*AS_ANYONE, *WORDKIN, "serve")) as server:
            assert server.get("/neighbors/east?fields=price").json()["results"][0]["fields"] == {"price": 1}
            assert "wordkin_queue_up 0" in server.get("/metrics").text and not server.family("worker")
            assert "read-only" in server.post("/train", json={"text": SENTENCE}).json()["detail"]
            default, private = server.get("/models").json()["models"]
            assert default["total"] == 1 and "can't be read" in private["error"]
            assert [model["id"] for model in server.get("/v1/models").json()["data"]] == ["default"]


def test_a_server_on_a_read_only_store_is_ready_once_it_has_loaded_its_live_versions(tmp_path):
    (tmp_path / "models").mkdir()
    for name in "abc":
        plant(tmp_path / "elsewhere", COMPASS, name)
    with read_only(tmp_path / "models"):
        server = Server(tmp_path, command=(*AS_ANYONE, *WORDKIN, "serve"), cached_versions=2).start()
    try:
        assert server.get("/ready").status_code == 503
        (tmp_path / "elsewhere").replace(tmp_path / "models")
        assert server.get("/ready").status_code == 200 and server.log.read_text().count("version loaded") == 2
    finally:
        server.kill()


def test_leftovers_are_cleared_and_work_in_hand_is_not(compass, models):
    left = [
        write(models / name, "x")
        for name in ("default/.staging/a", "default/.deleted-9/a", f"default/.{'a' * 16}.partial")
    ]
    with replacing(models / "default/new"):
        for path in models.glob("default/.*.partial"):
            os.utime(path, (0, time.time() - 60))
        with changes.publishing(Store(), "default"):
            clear_leftovers(Store())
        assert [path.exists() for path in left] == [True, False, False]
    clear_leftovers(Store())
    assert not left[0].exists() and (models / "default/new").exists()


def test_a_server_lets_go_of_what_was_deleted(tmp_path):
    plant(tmp_path / "models", COMPASS)
    os.utime(upload := write(tmp_path / f"corpora/.{'a' * 16}.partial", "x"), (0, 0))
    with Server(tmp_path, "--no-trainer") as server:

        def held():
            return [
                area.path
                for area in server.process.memory_maps()
                if "/default/1/" in area.path or ".arrow" in area.path
            ]

        server.put("/models/default/items", content="id,n\nnear,1\n")
        assert server.get("/neighbors/east?fields=n").status_code == 200 and held()
        plant(server.models, COMPASS)
        server.put("/models/default/items", content="id,n\nnear,2\n")
        assert server.delete("/models/default@1").status_code == 204
        wait_for(lambda: not held() and not upload.exists(), 15)


def test_versions_are_listed_in_pages(server):
    for _ in range(5):
        plant(server.models, COMPASS, "paged", promote="auto" if not _ else "never")

    def page(offset):
        (entry,) = server.get("/models", params={"name": "paged", "limit": 2, "offset": offset}).json()["models"]
        return [version["version"] for version in entry["versions"]], entry["total"], entry["next_offset"]

    assert [page(0), page(2), page(4)] == [([1, 4, 5], 5, 2), ([2, 3], 5, 4), ([1], 5, None)]


@pytest.mark.parametrize("password", ["p@ss", "p%40ss"])
def test_a_password_may_be_typed_as_it_is_or_escaped(models, password):
    url = sqlalchemy.make_url(
        database_url(Settings(database_url=f"postgres://me:{password}@host:1/queue?sslmode=require"))
    )
    assert (url.username, url.password, url.host, url.database, dict(url.query)) == (
        "me",
        "p@ss",
        "host",
        "queue",
        {"sslmode": "require"},
    )


def test_a_stores_path_may_hold_what_an_address_cannot(tmp_path):
    (folder := tmp_path / "50%25 off?x=1#").mkdir()
    with Server(folder) as server:
        assert server.train(text=SENTENCE)["live"]
    assert (server.models / ".work/queue.sqlite").exists() and list(tmp_path.iterdir()) == [folder]
