"""A primary that keeps a backup in a bucket, and the replicas that follow it."""

import re
import shutil
import threading

import pytest

import wordkin
from tests.harness.processes import Server, free_port, wait_for
from tests.support import COMPASS, SENTENCE, plant, run, write
from wordkin.errors import Conflict
from wordkin.store import backups, changes
from wordkin.store.backups import commits, replica, sending, writing
from wordkin.store.backups.places import open_place
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.registry import Store


def server_in(folder, *flags, **env):
    folder.mkdir(exist_ok=True)
    return Server(folder, "--no-trainer", *flags, **env)


def lag(server):
    return float(re.search(r"^wordkin_backup_lag_seconds (.*)", server.get("/metrics").text, re.MULTILINE)[1])


def answer(server, query=""):
    found = server.get(f"/neighbors/east?k=1&fields=price{query}").json()
    return found.get("model"), found.get("results", [{}])[0].get("fields", {}).get("price")


def test_a_replica_follows_its_primary_through_an_outage_and_a_new_disk(bucket, seaweed, tmp_path):
    first, second = (server_in(tmp_path / name, "--backup-to", bucket) for name in ("first", "second"))
    with server_in(tmp_path / "replica", "--follow", bucket) as follower:
        assert follower.get("/ready").status_code == 503
        plant(first.models, COMPASS), plant(first.models, COMPASS)
        wordkin.update_items({"near": {"price": 1}}, models=first.models)
        with first:
            wait_for(lambda: follower.get("/ready").is_success)
            assert answer(follower) == ("default@2", 1) and Store(follower.models).versions("default") == [2]
            first.put("/models/default@1/index")
            first.put("/models/default/aliases/live", json={"version": 1})
            first.patch("/models/default/items", json={"items": {"near": {"price": 2}}})
            wait_for(lambda: answer(follower, "&approximate=true") == ("default@1", 2))

            refused = follower.patch("/models/default/items", json={"items": {"near": {"price": 9}}})
            assert refused.status_code == 409 and "read-only" in refused.text
            assert follower.post("/train", json={"text": SENTENCE}).status_code == 503
            assert "is a replica" in run("promote", "default@2", "--models", follower.models).stderr

            seaweed.process.suspend()
            try:
                first.delete("/models/default@2")
                first.patch("/models/default/items", json={"items": {"near": {"price": 3}}})
                wait_for(lambda: min(lag(first), lag(follower)) > 2, every=0.2)
                assert (answer(first), answer(follower)) == (("default@1", 3), ("default@1", 2))
                assert follower.get("/ready").is_success
            finally:
                seaweed.process.resume()
            wait_for(lambda: answer(follower) == ("default@1", 3) and max(lag(first), lag(follower)) < 2)

        with second:
            assert answer(second) == ("default@1", 3) and Store(second.models).versions("default") == [1]
            assert plant(second.models, COMPASS).ref == "default@3"
            wait_for(lambda: answer(follower) == ("default@3", 3))
    with pytest.raises(RuntimeError, match="does not descend"):
        first.start()


def test_a_server_that_cannot_do_its_part_refuses_to_start(bucket, models, monkeypatch):
    def refusal(*flags):
        return run("serve", "--port", free_port(), *flags, timeout=60).stderr

    assert "Set WORDKIN_API_KEY" in refusal("--follow", bucket, "--host", "0.0.0.0")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "403" in refusal("--backup-to", bucket)  # it is empty, and can't know what to restore


def test_a_new_primary_starts_without_a_damaged_version_unless_an_alias_names_it(store, tmp_path):
    plant(store.root, COMPASS)
    backups.back_up(store, backup := tmp_path / "backup")
    vectors = [backup / f"default/{number}/vectors.npy" for number in (1, 2)]
    vectors[0].unlink()
    vectors[1].rename(tmp_path / "aside")
    primary = server_in(tmp_path / "new", "--backup-to", backup)
    with pytest.raises(RuntimeError, match=r"2/vectors\.npy is missing"):
        primary.start()
    (tmp_path / "aside").rename(vectors[1])
    with primary:  # on a store that is half restored
        assert answer(primary) == ("default@2", 1)


class Follower:
    """A replica in this process, which is stepped by hand."""

    def __init__(self, backup, folder):
        self.store, self.loaded = Store(folder), []
        self.replica = replica.Replica(backup, self.store, self.load)

    def load(self, ref):
        assert self.store.load(ref).ref == ref
        self.loaded.append(ref)

    def step(self):
        self.replica.look(is_thorough=True)
        return self.replica.catch_up()

    def settle(self):
        return wait_for(lambda: (faults := self.step()) or (not self.replica.is_pending and [faults]))

    @property
    def price(self):
        return StoredCatalogue(self.store, "default").item("near")["fields"]["price"]


@pytest.fixture
def store(compass, models, tmp_path):
    wordkin.update_items({"near": {"price": 1}})
    backups.back_up(Store(models), tmp_path / "backup")
    return Store(models)


@pytest.fixture
def follower(store, tmp_path):
    follower = Follower(tmp_path / "backup", tmp_path / "replica")
    assert replica.is_still_filling(follower.store)
    follower.settle()
    assert not replica.is_still_filling(follower.store)
    return follower


def test_a_replica_takes_only_a_folder_that_is_empty_or_its_own(store, follower, tmp_path):
    def refusal(backup, folder):
        with pytest.raises(Conflict) as caught:
            Follower(tmp_path / backup, folder)
        return caught.value.message

    assert "no part of a replica" in refusal("backup", store.root)
    assert "holds notes.txt" in refusal("backup", write(tmp_path / "mine/notes.txt", "x").parent)
    assert "Another replica" in refusal("backup", follower.store.root)
    assert "is a replica of" in refusal("other", follower.store.root)
    copy = shutil.copytree(follower.store.root, tmp_path / "copy")
    shutil.copytree(store.root / "default", copy / "theirs")
    assert "holds theirs" in refusal("backup", copy)
    shutil.rmtree(copy / "theirs")
    assert Follower(tmp_path / "backup", copy).settle() == [[]]


def test_a_replica_switches_only_to_what_is_sound_and_lets_go_of_the_rest(store, follower, tmp_path, monkeypatch):
    monkeypatch.setattr(replica, "LINGER", 0)
    plant(store.root, COMPASS)
    wordkin.update_items({"near": {"price": 2}})
    backups.back_up(store, tmp_path / "backup")
    (vectors := tmp_path / "backup/default/2/vectors.npy").unlink()
    vectors.write_bytes(bytes((store.root / "default/2/vectors.npy").stat().st_size))
    assert "checksum" in follower.settle()[0]
    assert (follower.store.pin("default"), follower.price) == ("default@1", 2)

    StoredCatalogue(store, "default").remove()
    backups.back_up(store, tmp_path / "backup")
    follower.settle()
    assert follower.store.versions("default") == [2] and follower.loaded == ["default@1", "default@2"]
    assert not follower.store.has_catalogue("default")


def test_a_replica_does_not_go_back_when_its_latest_commit_is_lost(store, follower, tmp_path):
    wordkin.update_items({"near": {"price": 2}})
    backups.back_up(store, tmp_path / "backup")
    follower.settle()
    (tmp_path / "backup" / commits.commit_key(2)).unlink()
    with pytest.raises(wordkin.Unavailable, match="has lost its commit 2"):
        follower.step()
    backups.back_up(store, tmp_path / "backup")
    assert follower.settle() == [[]] and follower.price == 2


def test_a_change_of_stock_is_appended_and_waits_for_no_large_version(store, follower, tmp_path, monkeypatch):
    may_send, may_fetch = threading.Event(), threading.Event()

    def hold(owner, name, until):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: until.wait(60) and function(*arguments))

    hold(sending.Sender, "_send_folder", may_send), hold(replica, "fetch_version", may_fetch)
    writer = writing.Writer(store, open_place(tmp_path / "backup"), in_background=True)
    files = {path: path.stat().st_ino for path in follower.store.root.glob("default/items/[!.]*")}
    plant(store.root, COMPASS)
    for price, release in ((2, may_send), (3, may_fetch)):
        wordkin.update_items({"near": {"price": price}})
        writer.commit()
        wait_for(lambda price=price: not follower.step() and follower.price == price)
        assert follower.store.pin("default") == "default@1"
        release.set()
        wait_for(lambda: writer.commit() and not writer.is_pending)
    follower.settle()
    assert follower.store.pin("default") == "default@2"
    assert files == {path: path.stat().st_ino for path in files} and len(files) == 2
    changes.promote(store, "default@1")
    writer.commit(), follower.settle()
    assert follower.store.pin("default") == "default@1" and follower.loaded == ["default@1", "default@2"]
