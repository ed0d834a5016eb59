"""fastText's own models and gensim's objects, against those libraries' answers."""

import gzip
import struct
import subprocess
import sys
import zipfile

import fasttext
import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors, Word2Vec

import wordkin
from tests.support import write
from wordkin.store.registry import Store

TEXT = "the Café serves crème brûlée\n학교에 가는 학생들 😀 naïve\nПривет мир 北京 a\nthe the serves\n" * 20
UNSEEN = ["cafés", "학교에서", "Приветик", "😀😀", "q", "é", "x" * 300, "two words"]
MAKE = """
import fasttext
options = dict(dim=8, bucket=500, minCount=1, epoch=1, thread=12, verbose=0)
for name, lengths in dict(usual=(3, 6), short=(1, 2), plain=(0, 0)).items():
    fasttext.train_unsupervised("text", minn=lengths[0], maxn=lengths[1], **options).save_model(name + ".bin")
model = fasttext.train_supervised("labelled", wordNgrams=2, **options)
model.save_model("supervised.bin")
model.quantize(cutoff=300)
model.save_model("quantised.ftz")
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Twelve threads, since fastText leaves part of a matrix unset with fewer than eleven."""
    folder = tmp_path_factory.mktemp("fasttext")
    write(folder / "text", TEXT)
    write(folder / "labelled", "__label__a the café\n__label__b the school\n" * 20)
    subprocess.run([sys.executable, "-c", MAKE], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("name", ["usual", "short"])
def test_seen_and_unseen_words_get_fasttexts_own_vectors(made, models, tmp_path, name):
    theirs = fasttext.load_model(str(made / f"{name}.bin"))
    words, counts = theirs.get_words(include_freq=True)
    model = wordkin.import_vectors(write(tmp_path / "a.gz", gzip.compress((made / f"{name}.bin").read_bytes())))
    model.save(tmp_path / "a.wordkin")
    assert list(model.words()) == list(zip(words, counts, strict=True))
    for loaded in (model, wordkin.load(tmp_path / "a.wordkin")):
        for word in words + UNSEEN:
            assert loaded[word] == pytest.approx(theirs.get_word_vector(word), abs=1e-6), word
    assert model.composed(["the", "cafés"]) == ["cafés"]
    assert [found.word for found in model.neighbors("학교에서", k=3)] == [
        word for _, word in theirs.get_nearest_neighbors("학교에서", k=3)
    ]


def test_a_model_without_ngrams_composes_nothing(made, models):
    model = wordkin.import_vectors(made / "plain.bin")
    assert model["the"].tolist() == fasttext.load_model(str(made / "plain.bin"))["the"].tolist()
    assert "cafés" not in model


def test_a_download_with_the_model_and_its_vec_gives_the_model_which_a_run_can_continue(made, models, tmp_path, train):
    with zipfile.ZipFile(tmp_path / "wiki.ko.zip", "w") as archive:
        archive.writestr("wiki.ko.vec", "1 2\na 1 2\n")
        archive.write(made / "usual.bin", "wiki.ko.bin")
    assert wordkin.import_vectors(tmp_path / "wiki.ko.zip", "ko").manifest["imported"]["format"] == "fasttext"
    continued = train("the school serves lunch\n" * 30, continue_from="ko", min_count=1, epochs=1, delimiter="none")
    assert {"lunch", "학생들"} <= set(continued.keys)


@pytest.mark.parametrize("name", ["supervised.bin", "quantised.ftz"])
def test_other_kinds_are_refused_by_name(made, models, tmp_path, name):
    with pytest.raises(wordkin.BadInput, match=f"is a {name[:-4]} fastText model"):
        wordkin.import_vectors(made / name)


@pytest.mark.parametrize(("file", "tool"), [("vocab/key2row", "spaCy"), ("model.safetensors", "Hugging Face")])
def test_other_tools_folders_are_refused_by_name(models, tmp_path, file, tool):
    (tmp_path / "saved/vocab").mkdir(parents=True)
    write(tmp_path / "saved" / file, "a 1 2\n")
    with pytest.raises(wordkin.BadInput, match=tool):
        wordkin.import_vectors(tmp_path / "saved")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_that_is_cut_short_or_lies_about_a_size_is_refused(made, models, tmp_path, pack):
    whole = (made / "usual.bin").read_bytes()
    words = struct.unpack_from("<i", whole, 68)[0]
    output = len(whole) - words * 32 - 16
    inputs = output - 1 - (words + 500) * 32 - 16
    broken = [whole[:end] for end in [*range(4, 200, 7), *range(200, len(whole), 701), len(whole) - 1]]
    for at in (
        8,
        40,
        64,
        68,
        72,
        inputs,
        inputs + 8,
        output,
        output + 8,
    ):  # dim, buckets, entries, words, labels, shapes
        size = struct.unpack_from("<i", whole, at)[0]
        lies = (size + 1, size - 1, -size - 1, 10**7, 2**31 - 1)
        broken += [whole[:at] + struct.pack("<i", lie) + whole[at + 4 :] for lie in lies]
    for content in broken:
        with pytest.raises(wordkin.BadInput):
            wordkin.import_vectors(write(tmp_path / "a.bin", pack(content)))
    assert Store(models).names() == []


@pytest.mark.filterwarnings("ignore:.*rows were left out")
def test_random_damage_gives_an_error_of_ours_or_finite_vectors(made, tmp_path):
    whole, rng, refused = np.fromfile(made / "usual.bin", np.uint8), np.random.default_rng(0), 0
    for trial in range(150):
        damaged = whole.copy()
        damaged[rng.integers(4, (92, 500, len(whole))[trial % 3], 3)] = rng.integers(0, 256, 3)
        try:
            model = wordkin.import_vectors(
                write(tmp_path / "a.bin", damaged.tobytes()), f"m{trial}", tmp_path / "store"
            )
        except wordkin.BadInput:
            refused += 1
        else:
            assert (
                np.isfinite(model.matrix).all()
                and np.isfinite(model.embed("unseen " + model.keys[1], unknown="zero")).all()
            )
    assert 0 < refused < 150


def test_gensims_objects_bring_their_vectors_counts_and_ngrams(models):
    sentences = [line.split() for line in TEXT.splitlines()]
    theirs = FastText(sentences, vector_size=8, bucket=500, epochs=1)
    model = wordkin.import_vectors(theirs.wv, "fast")
    for word in theirs.wv.index_to_key + UNSEEN:
        assert model[word] == pytest.approx(theirs.wv[word], abs=1e-6)
    updated = Word2Vec(sentences, vector_size=8, epochs=1)
    updated.build_vocab([["newest"]] * 500, update=True)
    model = wordkin.import_vectors(updated, "updated")
    assert list(model.words())[:2] == [("newest", 500), ("the", 60)] and (model["the"] == updated.wv["the"]).all()


def test_counts_that_gensim_made_up_and_rows_that_it_set_aside_are_not_taken(models, tmp_path):
    loaded = KeyedVectors.load_word2vec_format(write(tmp_path / "a.txt", "2 2\na 1 2\nb 3 4\n"))
    assert wordkin.import_vectors(loaded).version.counts is None
    roomy = KeyedVectors(2, count=5, dtype=np.float64)
    roomy.add_vector("SKU-7", [1, 2])
    assert wordkin.import_vectors(roomy, "roomy").matrix.tolist() == [[1, 2]]
    with pytest.raises(wordkin.BadInput, match="not from a dict"):
        wordkin.import_vectors({"a": [1, 2]})
