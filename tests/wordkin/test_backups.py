"""Backups, repairs and rewinding, and damage to any byte that is stored."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import obstore.store
import pytest

import wordkin
from tests.harness.processes import Server
from tests.support import COMPASS, plant, run, run_json, write
from wordkin.errors import Conflict, Damaged
from wordkin.store import backups, changes
from wordkin.store.backups import commits, sending, writing
from wordkin.store.backups.places import open_place
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.registry import Store
from wordkin.system.checksums import with_checksum


def rewrite(path, content):
    """As a new file, since a server may have the old one mapped."""
    path.unlink()
    path.write_bytes(content)


def corrupt(path, at=-40, bits=1):
    content = bytearray(path.read_bytes())
    content[at] ^= bits
    rewrite(path, content)


@pytest.fixture
def store(models):
    """Two versions, a second alias, an index and a catalogue with a change."""
    plant(models, COMPASS).promote("staging")
    plant(models, COMPASS).build_index()
    wordkin.update_items({"near": {"price": 1}})
    wordkin.update_items({"big": {"price": 2}})
    return Store(models)


@pytest.fixture(params=["folder", "bucket"])
def place(request, tmp_path):
    """Where a backup can go."""
    return request.getfixturevalue("bucket") if request.param == "bucket" else f"file://{tmp_path}/backup"


@pytest.fixture
def backup(store, place):
    backups.back_up(store, place)
    return place


@pytest.fixture
def folder(store, tmp_path):
    """A backup, as the store that it also is."""
    backups.back_up(store, folder := Store(tmp_path / "backup"))
    return folder


def restored(backup, folder, **options):
    backups.restore(backup, Store(folder), **options)
    return Store(folder)


def prices(models=None):
    return [fields and fields["price"] for fields in wordkin.load(models=models).fields(["near", "big"])]


def test_a_store_that_is_serving_is_repaired_and_rewound_only_if_asked(store, tmp_path):
    folder = tmp_path / "backup"
    wordkin.set_items(write(tmp_path / "items.csv", "id,price\nx,3\n"), model="untrained")
    with Server(tmp_path, "--no-trainer") as server:
        copied = {"copied": ["default@1", "default@2"], "kept": 0, "catalogues": ["default", "untrained"]}
        assert run_json("backup", folder) == copied
        assert run_json("backup", folder)["kept"] == 2 and run_json("verify", folder)["faults"] == []
        before = server.get("/neighbors/east?fields=price").json()

        plant(store.root, COMPASS)
        wordkin.update_items({"near": {"price": 9}})
        later = server.get("/neighbors/east?fields=price").json()
        corrupt(store.root / "default/2/vectors.npy")
        assert "default@2 is damaged" in run("verify").stderr
        assert run_json("restore", folder) == {"copied": ["default@2"], "kept": 1, "catalogues": []}
        assert server.get("/neighbors/east?fields=price").json() == later != before

        assert run("restore", folder, "--rewind", input="").stderr.splitlines() == [
            "default@live goes from version 3 back to version 2.",
            "The catalogue of default loses the later changes to 1 of its items.",
        ]
        assert server.get("/neighbors/east?fields=price").json() == before
    assert backups.verify(store) == {"versions": 3, "catalogues": 2, "faults": []}
    assert plant(store.root, COMPASS).ref == "default@4"


def delete_alias_and_catalogue(store):
    changes.remove_alias(store, "default", "staging")
    StoredCatalogue(store, "default").remove()


def what_it_has(store):
    return sorted(store.state("default").aliases), store.has_catalogue("default")


def test_what_the_store_has_deleted_comes_back_only_by_rewinding(store, backup):
    delete_alias_and_catalogue(store)
    backups.restore(backup, store)
    assert what_it_has(store) == (["live"], False) and len(backups.what_rewinding_undoes(backup, store)) == 2
    backups.restore(backup, store, rewind=True)
    assert what_it_has(store) == (["live", "staging"], True)


@pytest.mark.parametrize("rewind", [False, True])
def test_a_deletion_that_the_backup_recorded_is_never_undone(store, backup, tmp_path, rewind):
    delete_alias_and_catalogue(store)
    backups.back_up(store, backup)
    for target in (store, Store(tmp_path / "empty")):
        backups.restore(backup, target, rewind=rewind)
        assert what_it_has(target) == (["live"], False)


def test_what_was_lost_by_accident_stays_in_the_backup_and_comes_back(store, backup):
    shutil.rmtree(store.root / "default/items")
    shutil.rmtree(store.root / "default/indexes")
    (store.root / "default/state.json").unlink()
    changes.promote(store, "default@1")
    backups.back_up(store, backup)
    backups.restore(backup, store)
    assert store.state("default").aliases == {"live": 1, "staging": 1} and prices() == [1, 2]
    assert wordkin.load("default@2").neighbors("east", approximate=True)


def test_a_damaged_table_is_repaired_and_the_later_changes_stay(store, backup):
    wordkin.update_items({"big": {"price": 7}})
    corrupt(*store.root.glob("default/items/*.arrow"))
    assert backups.restore(backup, store)["catalogues"] == ["default"] and prices() == [1, 7]


def killed_backup(store, backup, monkeypatch, step):
    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sending.Sender if "send" in step else writing.Writer, step, die)
        backups.back_up(store, backup)


@pytest.mark.parametrize("step", ["_send_folder", "_send_table", "_create"])
def test_a_first_backup_that_was_killed_is_known_not_to_be_one(store, place, tmp_path, monkeypatch, step):
    killed_backup(store, place, monkeypatch, step)
    assert "never finished" in backups.verify(place)["faults"][0]
    with pytest.raises(Damaged, match="never finished"):
        backups.restore(place, store, rewind=True)
    backups.back_up(store, place)
    assert backups.verify(place)["faults"] == [] and prices(restored(place, tmp_path / "empty").root) == [1, 2]


@pytest.mark.parametrize(("step", "names"), [("_create", ["default"]), ("_tidy", ["a-new-one", "default"])])
def test_a_later_backup_that_was_killed_leaves_a_whole_one(store, backup, tmp_path, monkeypatch, step, names):
    plant(store.root, COMPASS, "a-new-one")
    killed_backup(store, backup, monkeypatch, step)
    empty = restored(backup, tmp_path / "empty")
    assert backups.verify(backup)["faults"] == [] and empty.names() == names and prices(empty.root) == [1, 2]
    backups.back_up(store, backup)
    assert backups.verify(backup) == {"versions": 3, "catalogues": 1, "faults": []}


def test_a_backup_with_no_commits_needs_every_state_and_removes_no_alias(store, folder):
    shutil.rmtree(folder.root / commits.COMMITS)
    state = folder.root / "default/state.json"
    rewrite(state, b'{"highest": 2, "aliases": {}}')  # as format 2 left one that was killed
    backups.restore(folder, store, rewind=True)
    assert store.state("default").aliases == {"live": 2, "staging": 1}
    state.unlink()
    with pytest.raises(Damaged, match="is missing"):
        backups.restore(folder, store)


def test_a_restore_that_would_lose_or_spoil_a_version_is_refused(store, folder, tmp_path):
    plant(tmp_path / "other", {"a": (1, 2)})
    assert "has another default@1" in run("restore", tmp_path / "other").stderr
    plant((later := restored(folder, tmp_path / "later")).root, COMPASS)
    backups.back_up(later, folder)
    corrupt(folder.root / "default/3/vectors.npy")
    assert "does not match its checksum" in run("restore", folder.root, "--rewind", "--yes").stderr
    assert wordkin.load().ref == "default@2" and store.versions("default") == [1, 2]
    assert "holds no models" in run("restore", tmp_path / "nothing").stderr


def test_a_folder_is_a_store_with_the_key_and_keeps_a_version_that_it_gained(store, folder):
    write(store.root / ".api-key", "secret")
    wordkin.update_items({"big": {"price": 7}})
    backups.back_up(store, folder)
    assert prices(folder.root) == [1, 7] and (folder.root / ".api-key").read_text() == "secret"
    assert wordkin.load(models=folder.root).neighbors("east", approximate=True)
    plant(folder.root, {"a": (1, 2)}), plant(store.root, COMPASS)
    with pytest.raises(Damaged, match="has another default@3"):
        backups.back_up(store, folder)
    assert "a" in wordkin.load("default@3", folder.root)


def objects(bucket):
    client = obstore.store.from_url(bucket, client_options={"allow_http": True})
    return {entry["path"]: bytes(client.get(entry["path"]).bytes()) for entry in client.list().collect()}


def test_the_key_never_goes_into_a_bucket(store, bucket):
    write(store.root / ".api-key", "the-secret")
    backups.back_up(store, bucket)
    found = objects(bucket)
    assert len(found) > 10 and not any(b"the-secret" in content for content in found.values())


def test_only_a_store_that_descends_from_the_latest_commit_may_write(store, backup, tmp_path):
    plant(tmp_path / "stranger", COMPASS, "other")
    with pytest.raises(Conflict, match="does not descend"):
        backups.back_up(Store(tmp_path / "stranger"), backup)
    with pytest.raises(wordkin.NotFound):
        backups.back_up(Store(tmp_path / "empty"), backup)

    successor = restored(backup, tmp_path / "successor")
    wordkin.update_items({"big": {"price": 7}}, models=successor.root)
    backups.back_up(successor, backup)
    backups.restore(backup, store)  # a repair, which leaves its catalogue behind the backup's
    with pytest.raises(Conflict, match="does not descend"):
        backups.back_up(store, backup)
    backups.restore(backup, store, rewind=True)
    plant(store.root, COMPASS)
    assert backups.back_up(store, backup)["copied"] == ["default@3"] and prices() == [1, 7]


def test_a_writer_that_loses_a_race_spoils_nothing_of_the_winners(store, bucket, tmp_path, monkeypatch):
    backups.back_up(store, bucket)
    plant((rival := restored(bucket, tmp_path / "rival")).root, {"winner": (1, 2)})
    plant(store.root, {"loser": (1, 2)})
    send = sending.Sender._send_folder

    def overtaken(writer, folder):
        monkeypatch.setattr(sending.Sender, "_send_folder", send)
        backups.back_up(rival, bucket)
        monkeypatch.setattr(writing, "commit_numbers", lambda *_, **__: [])  # so that only the bucket can refuse it
        return send(writer, folder)

    monkeypatch.setattr(sending.Sender, "_send_folder", overtaken)
    with pytest.raises(Conflict, match="does not descend"):
        backups.back_up(store, bucket)
    assert "winner" in wordkin.load(models=restored(bucket, tmp_path / "empty").root)


def test_a_job_restores_what_is_live_and_its_backup_keeps_the_rest(store, backup, tmp_path):
    plant(store.root, COMPASS), plant(store.root, COMPASS, promote="never")
    backups.back_up(store, backup)
    job = restored(backup, tmp_path / "job", versions="live")
    assert job.versions("default") == [1, 3] and prices(job.root) == [1, 2]
    assert plant(job.root, COMPASS).ref == "default@5"
    backups.back_up(job, backup, prune=True)
    assert restored(backup, tmp_path / "whole", versions="kept").versions("default") == [1, 2, 3, 4, 5]


def test_a_mistaken_deletion_is_undone_from_an_earlier_commit(store, backup, tmp_path):
    delete_alias_and_catalogue(store)
    changes.delete(store, "default@1")
    backups.back_up(store, backup)
    assert restored(backup, tmp_path / "all").versions("default") == [1, 2]
    assert restored(backup, tmp_path / "kept", versions="kept").versions("default") == [2]
    backups.back_up(store, backup, prune=True)
    assert backups.verify(backup)["versions"] == 1

    listed = run_json("commits", backup)["commits"]
    assert [(entry["number"], entry["catalogues"]) for entry in listed] == [(3, []), (2, []), (1, ["default"])]
    run_json("restore", backup, "--commit", 1, "--rewind", "--yes")
    backups.back_up(store, backup)
    assert what_it_has(restored(backup, tmp_path / "mended")) == (["live", "staging"], True)


def test_commits_expire_with_the_files_that_only_they_name(store, backup, tmp_path, monkeypatch):
    monkeypatch.setattr(commits, "NEWEST_KEPT", 2)
    monkeypatch.setattr(commits, "HOURLY_KEPT_FOR", timedelta(0))
    monkeypatch.setattr(writing, "_EXPIRE_EVERY", 1)
    place = open_place(backup)
    first = commits.read_commit(place, 1).models["default"]
    changes.remove_alias(store, "default", "staging")
    changes.delete(store, "default@1")
    for price in (5, 6, 7):
        wordkin.set_items(write(tmp_path / "items.csv", f"id,price\nnear,1\nbig,{price}\n"))
        backups.back_up(store, backup, prune=True)
    assert commits.commit_numbers(place) == [3, 4]
    assert [backups.verify(backup, number)["faults"] for number in (3, 4)] == [[], []]
    for file in (first.versions[1].manifest, first.catalogue.table):
        with pytest.raises(FileNotFoundError):
            list(place.read(file.key))


def test_the_last_commit_of_each_recent_hour_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(commits, "NEWEST_KEPT", 1)
    place, hour = open_place(tmp_path), datetime.now(UTC).replace(minute=0)
    for number, minutes_ago in enumerate([60 * 24 * 8, 110, 70, 50, 20, 0], start=1):
        commit = commits.Commit(number=number, at=hour - timedelta(minutes=minutes_ago))
        place.create(commits.commit_key(number), commit.encode())
    commits.Retention(place).remove_expired()
    assert commits.commit_numbers(place) == [3, 5, 6]


def test_changes_of_stock_send_little_and_read_back(store, tmp_path):
    rows = "".join(f"item{number},{number}\n" for number in range(20_000))
    wordkin.set_items(write(tmp_path / "items.csv", f"id,price\nnear,1\n{rows}"))
    writer = writing.Writer(store, open_place(tmp_path / "backup"))
    writer.commit()
    (table,) = (tmp_path / "backup/.catalogues/default").iterdir()
    for price in range(40):
        wordkin.update_items({"big": {"price": price}})
        pieces = writer.commit().models["default"].catalogue.changes
    sent = sum(path.stat().st_size for path in table.parent.iterdir() if path != table)
    assert len(pieces) <= 6 and sent < table.stat().st_size / 20
    assert prices(restored(tmp_path / "backup", tmp_path / "empty").root) == [1, 39]


def test_any_damaged_object_of_a_bucket_is_found_and_sent_again(store, bucket, tmp_path):
    backups.back_up(store, bucket)
    wordkin.update_items({"big": {"price": 7}})
    backups.back_up(store, bucket)
    place, latest = open_place(bucket), commits.read_commit(open_place(bucket), 2)
    keys = [
        latest.models["default"].catalogue.table.key,
        *(f"{folder}/{name}" for folder in latest.folders() for name in place.names(folder)[:2]),
    ]
    for key in [latest.models["default"].catalogue.changes[0].key, commits.commit_key(3), *keys]:
        content = b"".join(place.read(key))
        place.write(key, [content[:-5], bytes([content[-5] ^ 1]), content[-4:]])
        assert backups.verify(bucket)["faults"], key
        backups.back_up(store, bucket, repair=True)
        assert backups.verify(bucket)["faults"] == []
    assert prices(restored(bucket, tmp_path / "empty").root) == [1, 7]


def test_a_catalogue_that_failed_to_arrive_is_not_taken_for_deleted(store, folder, tmp_path):
    corrupt(*folder.root.glob(".catalogues/default/*.arrow"))
    with pytest.raises(Damaged, match="checksum"):
        restored(folder, tmp_path / "empty")
    backups.back_up(store, folder)
    assert prices(restored(folder, tmp_path / "empty").root) == [1, 2]


def test_a_read_only_store_is_backed_up_again_and_again(store, tmp_path, monkeypatch):
    for expected in (["default@1", "default@2"], ["default@3"]):
        with monkeypatch.context() as patch:
            patch.setattr(Store, "is_read_only", True)
            assert backups.back_up(store, tmp_path / "backup")["copied"] == expected
        plant(store.root, COMPASS)
    assert not (store.root / ".backups").exists()


@pytest.mark.parametrize("key", ["../outside/manifest.json", "/etc/manifest.json", "default/../../x/manifest.json"])
def test_a_commit_cannot_name_a_file_outside_its_backup(folder, key):
    path = folder.root / commits.commit_key(1)
    commit = json.loads(path.read_text())
    commit["models"]["default"]["versions"]["1"]["manifest"]["key"] = key
    del commit["checksum"]
    rewrite(path, with_checksum(json.dumps(commit).encode()))
    assert "Commit 1" in backups.verify(folder)["faults"][0]


@pytest.mark.parametrize("has_commits", [True, False])
@pytest.mark.parametrize("pattern", ["default/1", "default/indexes/[0-9]*"])
def test_a_backup_cannot_name_a_file_outside_its_folder(folder, tmp_path, pattern, has_commits):
    backup = folder
    if not has_commits:
        shutil.rmtree(backup.root / commits.COMMITS)
    for copy in backup.root.glob(pattern):
        manifest = json.loads((copy / "manifest.json").read_text())
        name, facts = manifest["files"].popitem()
        outside = shutil.copy(copy / name, backup.root / "outside.npy")
        manifest = manifest | {"format": 2, "files": manifest["files"] | {str(outside): facts}}
        rewrite(
            copy / "manifest.json", json.dumps({key: manifest[key] for key in manifest if key != "checksum"}).encode()
        )
    assert "is damaged" in backups.verify(backup)["faults"][0]
    with pytest.raises(Damaged, match="is damaged"):
        restored(backup, tmp_path / "empty")


def test_a_link_in_a_backup_is_not_followed(store, folder, tmp_path):
    (folder.root / ".api-key").symlink_to(write(tmp_path / "private", "secret"))
    with pytest.raises(OSError, match="links"):
        backups.restore(folder, store)
    assert not (store.root / ".api-key").exists()


@pytest.mark.parametrize(
    "pattern", ["2/manifest.json", "state.json", "items/journal.jsonl", "items/*.arrow", "indexes/[0-9]*/*"]
)
def test_any_changed_byte_is_neither_served_nor_verified(store, pattern):
    rng = np.random.default_rng(0)
    for path in list(store.root.glob(f"default/{pattern}")):
        sound = path.read_bytes()
        for at in {*range(26), *rng.integers(len(sound), size=30).tolist(), len(sound) - 1}:
            corrupt(path, at, bits=1 << int(rng.integers(8)))
            with pytest.raises(Damaged):
                wordkin.load().neighbors("east", fields="price", approximate=True)
            assert backups.verify(store)["faults"]
            rewrite(path, sound)
    assert backups.verify(store)["faults"] == []
