import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from itertools import product

import numpy as np
import pytest
import torch

import wordkin
from tests.support import LOG, as_log, as_text, browsing, plant, run_json, shelves, topical, words_of, write, zipped
from wordkin.formats import wordkin_file
from wordkin.text.decoding import read_text
from wordkin.version import Version


def test_fine_tuning_changes_only_the_layer(compass):
    layer = compass.to_torch()
    layer(torch.tensor([compass.keys.index("big")])).sum().backward()
    torch.optim.SGD(layer.parameters(), 1).step()
    assert layer.weight[2].tolist() == [5, 7] and compass["big"].tolist() == [6, 8]


def test_torch_writing_to_the_matrix_neither_crashes_nor_reaches_the_store(compass):
    script = "import torch, wordkin; torch.from_numpy(wordkin.load().matrix).zero_()"
    assert subprocess.run([sys.executable, "-W", "ignore", "-c", script]).returncode == 0
    assert wordkin.load()["big"].tolist() == [6, 8]


def test_gensim_gets_the_same_neighbours_and_counts(train):
    model = train(topical(5000), dim=16)
    keyed = model.to_gensim()
    assert [word for word, _ in keyed.most_similar("t0w1")] == words_of(model.neighbors("t0w1"))
    assert keyed.get_vecattr("t0w1", "count") == model.count("t0w1")
    keyed["added"] = np.ones(16)
    assert len(keyed) == len(model) + 1 and "added" not in model.keys


def test_a_run_that_is_not_kept_leaves_nothing(models, tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    reports = []
    first = wordkin.train(topical(5000), progress=reports.append, keep=False, dim=16)
    second = wordkin.train([["t0w1", "fresh"]] * 9, progress=False, keep=False, continue_from=first)
    assert [report["stage"] for report in (reports[0], reports[-1])] == ["reading", "publishing"]
    assert "fresh" in second and np.array_equal(second["t3w3"], first["t3w3"])
    assert list(tmp_path.rglob("*")) == [tmp_path / "temporary"]


@pytest.mark.parametrize("options", [{"subwords": True, "phrases": True}, {"objective": "hierarchical"}, LOG], ids=str)
def test_one_file_holds_a_whole_model(train, tmp_path, options):
    if options is LOG:
        wordkin.set_items(write(tmp_path / "items.csv", shelves()))
        model = train(write(tmp_path / "log.csv", as_log(browsing(500))), feature_columns=["title"], dim=8, **LOG)
    else:
        model = train(as_text(topical(5000)), dim=8, **options)
    model.save(path := tmp_path / "whole.wordkin")
    assert run_json("import", path, "--model", "copy")["live"]
    word = model.keys[3]
    for copy in (wordkin.load(path), wordkin.load(str(path)), wordkin.load("copy")):
        assert copy.words() == model.words() and copy.context(word) == model.context(word)
        assert copy.recommend([word]) == model.recommend([word])
        assert np.array_equal(copy.embed(" ".join(model.keys[:9])), model.embed(" ".join(model.keys[:9])))
        assert all(
            array.ctypes.data % 64 == 0 and not array.flags.owndata
            for array in copy.version.arrays.values()
            if array.size
        )
    assert zipfile.ZipFile(path).testzip() is None and np.array_equal(np.load(path)["vectors"], model.matrix)


def test_a_damaged_file_is_refused(compass, tmp_path):
    compass.save(path := tmp_path / "whole.wordkin")
    sound = path.read_bytes()
    flipped = sound.replace(np.float32([6, 8]).tobytes(), np.float32([6, 9]).tobytes())
    for content in (sound[:-30], sound[:200], flipped, b"east 1 0\n"):
        with pytest.raises(wordkin.BadInput, match=r"damaged|is not a file that"):
            wordkin.load(write(path, content))
    with path.open("wb") as file:
        list(
            wordkin_file.write_wordkin_file(
                Version(compass.ref, compass.manifest, compass.version.arrays | {"search.scales": np.ones(2)}), file
            )
        )
    with pytest.raises(wordkin.BadInput, match="does not fit"):
        wordkin.import_vectors(path, "copy")


@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
def test_a_run_can_start_from_imported_vectors(train, tmp_path, objective):
    train(topical(), model="general", dim=16).export(tmp_path / "general.bin")
    parent = wordkin.import_vectors(tmp_path / "general.bin")
    text = [[word.replace("t0w1", "fresh") for word in line] for line in topical(5000, topics=2, seed=1)]
    model = train(as_text(text).upper(), continue_from="default", objective=objective)
    assert model.manifest["went_live"] and np.array_equal(model["t3w3"], parent["t3w3"]) and model.count("t3w3") == 0
    assert all(word.startswith(("t0", "fresh")) for word in words_of(model.neighbors("fresh", 5)))
    assert all(word.startswith("t1") for word in words_of(model.neighbors("t1w2") + model.context("t1w2")))
    again = train(as_text(topical(100, seed=2)), continue_from="default")
    assert min(again.similarity("t3w3", word) for word in words_of(parent.neighbors("t3w3", 3))) > 0.8
    with pytest.raises(wordkin.Conflict, match="without subwords"):
        train("a b", continue_from=parent.ref, subwords=True)


@pytest.mark.parametrize("member", ["../../shop/1/vectors.npy", "{folder}/outside.npy", "extra.npy", "vectors.npy"])
@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_file_may_hold_only_the_members_of_a_model(compass, models, tmp_path, member):
    shop = plant(models, {"a": (1, 2)}, "shop")
    compass.save(path := tmp_path / "whole.wordkin")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(member.format(folder=tmp_path), archive.read("vectors.npy"))
    with pytest.raises(wordkin.BadInput, match=r"no part of a model|what its manifest lists"):
        wordkin.import_vectors(path, "copy")
    assert wordkin.load("shop").matrix.tolist() == shop.matrix.tolist() and not (tmp_path / "outside.npy").exists()


@pytest.mark.parametrize("kind", ["wordkin", "zip"])
def test_damage_to_a_zips_directory_is_bad_input_or_harmless(compass, tmp_path, kind):
    compass.save(path := tmp_path / "whole.wordkin")
    sound = path.read_bytes() if kind == "wordkin" else zipped({"vectors.txt": "east 1 0\n"})
    last = sound.rindex(b"PK\1\2")
    for at, bits in product(range(last, len(sound)), (1, 0x80)):
        write(path, sound[:at] + bytes([sound[at] ^ bits]) + sound[at + 1 :])
        with suppress(wordkin.BadInput):
            found = wordkin.load(path).neighbors("east") if kind == "wordkin" else read_text(path)
            assert found in (compass.neighbors("east"), "east 1 0\n", "")


def test_a_large_file_is_tested_whole_and_only_once(compass, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(wordkin_file, "_WORTH_A_SEAL", 0)
    compass.save(path := tmp_path / "whole.wordkin")
    wordkin.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(wordkin_file, "crc32", lambda data: pytest.fail("it was read again"))
        wordkin.load(path)
    write(path, path.read_bytes().replace(np.float32([6, 8]).tobytes(), np.float32([6, 9]).tobytes()))
    with pytest.raises(wordkin.BadInput, match="does not match its checksum"):
        wordkin.load(path)
