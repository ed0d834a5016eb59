"""Backups, repairs and rewinding, and damage to any byte that is stored."""

import json
import shutil

import numpy as np
import pytest

import wordkin
from tests.harness.processes import Server
from tests.support import COMPASS, plant, run, run_json, write
from wordkin.errors import Damaged
from wordkin.store import backups, changes
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.registry import Store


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


@pytest.fixture
def backup(store, tmp_path):
    backups.back_up(store, backup := Store(tmp_path / "backup"))
    return backup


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
        patch.setattr(backups, step, die)
        backups.back_up(store, backup)


@pytest.mark.parametrize("step", ["adopt_folder", "copy_index", "_copy_catalogue", "_copy_state"])
def test_a_first_backup_that_was_killed_is_known_not_to_be_one(store, tmp_path, monkeypatch, step):
    killed_backup(store, backup := Store(tmp_path / "backup"), monkeypatch, step)
    assert "never finished" in backups.verify(backup)["faults"][0]
    with pytest.raises(Damaged, match="never finished"):
        backups.restore(backup, store, rewind=True)
    backups.back_up(store, backup)
    assert backups.verify(backup)["faults"] == [] and prices(backup.root) == [1, 2]


def test_a_later_backup_that_was_killed_leaves_the_earlier_one(store, backup, tmp_path, monkeypatch):
    plant(store.root, COMPASS, "a-new-one")
    killed_backup(store, backup, monkeypatch, "_copy_state")
    backups.restore(backup, empty := Store(tmp_path / "empty"))
    assert backups.verify(backup)["faults"] == [] and empty.names() == ["default"] and prices(empty.root) == [1, 2]


def test_a_backup_with_no_mark_needs_every_state_and_removes_no_alias(store, backup):
    (backup.root / backups.MARK).unlink()
    rewrite(
        backup.root / "default/state.json", b'{"highest": 2, "aliases": {}}'
    )  # as format 2 left one that was killed
    backups.restore(backup, store, rewind=True)
    assert store.state("default").aliases == {"live": 2, "staging": 1}
    (backup.root / "default/state.json").unlink()
    with pytest.raises(Damaged, match="is missing"):
        backups.restore(backup, store)


def test_a_restore_that_would_lose_or_spoil_a_version_is_refused(store, backup, tmp_path):
    plant(tmp_path / "other", {"a": (1, 2)})
    assert "has another default@1" in run("restore", tmp_path / "other").stderr
    plant(backup.root, COMPASS)
    corrupt(backup.root / "default/3/vectors.npy")
    assert "does not match its checksum" in run("restore", backup.root, "--rewind", "--yes").stderr
    assert wordkin.load().ref == "default@2" and store.versions("default") == [1, 2]
    assert "holds no models" in run("restore", tmp_path / "nothing").stderr


@pytest.mark.parametrize("folder", ["default/1", "default/indexes/[0-9]*"])
def test_a_backup_cannot_name_a_file_outside_its_folder(store, backup, tmp_path, folder):
    for copy in backup.root.glob(folder):
        manifest = json.loads((copy / "manifest.json").read_text())
        name, facts = manifest["files"].popitem()
        outside = shutil.copy(copy / name, backup.root / "outside.npy")
        manifest = manifest | {"format": 2, "files": manifest["files"] | {str(outside): facts}}
        rewrite(
            copy / "manifest.json", json.dumps({key: manifest[key] for key in manifest if key != "checksum"}).encode()
        )
    assert "is damaged" in backups.verify(backup)["faults"][0]


def test_a_link_in_a_backup_is_not_followed(store, backup, tmp_path):
    (backup.root / ".api-key").symlink_to(write(tmp_path / "private", "secret"))
    with pytest.raises(OSError, match="links"):
        backups.restore(backup, store)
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
