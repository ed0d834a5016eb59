import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

import wordkin
from tests.support import COMPASS, SENTENCE, plant, write
from wordkin.config import TrainConfig
from wordkin.errors import Damaged
from wordkin.store import changes, version_folder
from wordkin.store.registry import Store
from wordkin.store.run_request import write_request
from wordkin.store.workspace import temporary_workspace


def test_a_number_is_never_used_twice(models):
    store = Store(models)
    for _ in range(3):
        plant(models, COMPASS)
    changes.promote(store, "default@1")
    changes.delete(store, "default@3")
    assert plant(models, COMPASS).ref == "default@4"
    assert store.versions("default") == [1, 2, 4]


def test_publishers_at_once_get_distinct_numbers_and_the_last_is_live(models):
    with ThreadPoolExecutor(8) as pool:
        refs = set(pool.map(lambda _: plant(models, COMPASS).ref, range(16)))
    assert len(refs) == 16 and wordkin.load().ref == "default@16"


def test_aliases_and_parents_of_jobs_cannot_be_deleted_or_pruned(models, train):
    store = Store(models)
    for _ in range(4):
        train(SENTENCE, epochs=1)
    changes.promote(store, "default@1", "staging")
    with temporary_workspace(store) as workspace:
        write_request(store, workspace, "other", TrainConfig(continue_from="default@2"), [])
        assert changes.prunable(store, "default", keep=0) == [3]
        for ref, reason in [("default@1", "staging"), ("default@2", "a job continues"), ("default", "live")]:
            with pytest.raises(wordkin.Conflict, match=reason):
                changes.delete(store, ref)
    changes.delete(store, "default@2")
    assert wordkin.load("default@staging").ref == "default@1"


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[-1] ^= 1
    path.unlink()
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda folder: (folder / "manifest.json").unlink(), "manifest.json can't be read"),
        (lambda folder: (folder / "vectors.npy").unlink(), "vectors.npy can't be read"),
        (lambda folder: shutil.move(folder / "search.centre.npy", folder / "vectors.npy"), "vectors.npy has"),
        (lambda folder: flip_a_byte(folder / "vectors.npy"), "vectors.npy does not match its checksum"),
        (lambda folder: flip_a_byte(folder / "manifest.json"), "not a whole manifest"),
    ],
)
def test_a_damaged_version_is_not_served_and_the_live_one_goes_on(compass, models, harm, cause):
    harm(shutil.copytree(models / "default/1", models / "default/2"))
    for use in (wordkin.load, lambda ref: changes.promote(Store(models), ref)):
        with pytest.raises(Damaged, match=cause):
            use("default@2")
    assert wordkin.load().ref == "default@1"
    assert plant(models, COMPASS).ref == "default@3"


def test_a_newer_format_is_refused(compass, models):
    path = models / "default/1/manifest.json"
    path.unlink()
    path.write_text(json.dumps({**compass.manifest, "format": 99}))
    with pytest.raises(Damaged, match="newer Wordkin"):
        wordkin.load()


def test_a_crash_before_the_rename_leaves_the_old_version_live(compass, models, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        plant(models, COMPASS)
    assert wordkin.load().ref == "default@1"
    assert plant(models, COMPASS, promote="never").ref == "default@3"
    assert wordkin.load().ref == "default@1"


@pytest.mark.parametrize("name", ["../outside", "/etc", ".work", "a/b", "a\n", "", "a@0", "a@1@2", "link"])
def test_a_name_cannot_leave_the_store(compass, models, tmp_path, name):
    (models / "link").symlink_to(shutil.copytree(models / "default", tmp_path / "outside"))
    for use in (wordkin.load, lambda name: plant(models, COMPASS, name)):
        with pytest.raises(wordkin.BadInput):
            use(name)
    assert Store(models).names() == ["default"]


def test_a_version_is_plain_arrays_and_nothing_private_is_left_in_the_store(train, models):
    model = train("a b a b hunter2\n", min_count=2, subwords=True)
    assert np.array_equal(np.load(models / "default/1/vectors.npy", allow_pickle=False), model.matrix)
    assert not [path for path in models.rglob("*") if path.is_file() and b"hunt" in path.read_bytes()]


def test_a_corrupt_backup_is_refused_whatever_its_times_say(compass, models, tmp_path):
    for copy in (shutil.copy, shutil.copy2):  # as `cp -r` and `cp -a`
        backup = shutil.copytree(models, tmp_path / copy.__name__, copy_function=copy)
        assert wordkin.load(models=backup).neighbors("east") == compass.neighbors("east")
        times = (backup / "default/1/vectors.npy").stat()
        flip_a_byte(backup / "default/1/vectors.npy")
        os.utime(backup / "default/1/vectors.npy", ns=(times.st_atime_ns, times.st_mtime_ns))
        with pytest.raises(Damaged, match=r"vectors.npy does not match its checksum"):
            wordkin.load(models=backup)


def test_files_that_have_passed_are_not_read_again(compass, models, tmp_path, monkeypatch):
    wordkin.load(models=shutil.copytree(models, tmp_path / "copy"))
    monkeypatch.setattr(version_folder, "checksum", lambda path: pytest.fail(f"{path} was read"))
    assert wordkin.load().ref == wordkin.load(models=tmp_path / "copy").ref == "default@1"


@pytest.mark.parametrize("change", [{"tokenizer": 5}, {"files": {}}, {"gate": None}, {"format": "1"}], ids=str)
def test_a_manifest_with_a_wrong_type_is_named(compass, models, change):
    (models / "default/1/manifest.json").unlink()
    (models / "default/1/manifest.json").write_text(json.dumps(compass.manifest | {"format": 2} | change))
    with pytest.raises(Damaged, match="not a whole manifest"):
        wordkin.load()


@pytest.mark.parametrize(
    "content",
    [
        None,
        "",
        "[]",
        '{"highest": 2, "aliases": {"live": "two"}}',
        '{"highest": 2, "aliases": {"live": true}}',
        '{"highest": 2, "aliases": {"live": 1.5}}',
        '{"highest": Infinity, "aliases": {}}',
        '{"highest": 2, "aliases": []}',
        '{"highest": 2, "aliases": {}, "arriving": [2]}',
    ],
)
def test_a_damaged_state_is_named_changes_nothing_and_is_repaired_by_a_promotion(compass, models, tmp_path, content):
    store, path = Store(models), models / "default/state.json"
    plant(models, COMPASS)
    path.unlink() if content is None else path.write_text(content)
    for use in (
        wordkin.load,
        lambda: wordkin.import_vectors(write(tmp_path / "three.txt", "a 1 0\nb 0 1\nc 1 1\n")),
        lambda: wordkin.train([["a", "b"]], progress=False),
        lambda: changes.delete(store, "default@1"),
        lambda: changes.prunable(store, "default", keep=0),
        lambda: changes.promote(store, "default@1", "staging"),
    ):
        with pytest.raises(Damaged, match=r"state\.json is .*promote the version that should be live"):
            use()
    assert "state.json" in store.entry("default")["error"] and store.versions("default") == [1, 2]
    changes.promote(store, "default@1")
    assert wordkin.load().ref == "default@1" and plant(models, COMPASS).ref == "default@3"


def test_a_run_that_ends_on_a_damaged_state_is_kept_and_not_live(compass, models):
    (models / "default/state.json").unlink()
    assert not plant(models, COMPASS, promote="auto").manifest["went_live"]
    assert Store(models).versions("default") == [1, 2] and not (models / "default/state.json").exists()


def test_the_state_file_says_plainly_which_version_is_live(models):
    for _ in range(3):
        plant(models, COMPASS)
    state = json.loads((models / "default/state.json").read_text())
    assert (state["highest"], state["aliases"], "arriving" in state) == (3, {"live": 3}, False)


def test_each_alias_has_its_history_and_a_version_promoted_by_hand_is_in_it(compass, models):
    held = plant(models, COMPASS, promote="never")
    held.promote(), held.promote("staging"), plant(models, COMPASS), compass.promote()
    changes.remove_alias(Store(), "default", "staging")
    history = Store().entry("default")["history"]
    assert {alias: [move["version"] for move in moves] for alias, moves in history.items()} == {
        "live": [1, 2, 3, 1],
        "staging": [2, None],
    }


def test_an_array_larger_than_memory_is_mapped_and_a_write_to_it_harms_nothing(tmp_path):
    rows = psutil.virtual_memory().total + psutil.swap_memory().total  # of four bytes each
    os.truncate(
        path := write(tmp_path / "sparse.npy", header := version_folder.npy_header("<f4", (rows,))),
        len(header) + 4 * rows,
    )
    script = "import sys, torch, pathlib; from wordkin.store.version_folder import map_array as m; p = pathlib.Path(sys.argv[1])"
    script += "; a = m(p); a.flags.writeable = False; torch.from_numpy(a)[-1] = 1; print(a[-1], m(p)[-1])"
    assert subprocess.check_output([sys.executable, "-Wignore", "-c", script, path], text=True) == "1.0 0.0\n"
