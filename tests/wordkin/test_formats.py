import bz2
import gzip
import lzma
import pickle
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st

import wordkin
from tests.support import COMPASS, named, plant, tarred, write, zipped
from wordkin.formats.readers import open_vectors
from wordkin.store.registry import Store
from wordkin.text import packing

rng = np.random.default_rng(0)
WORDS = ["the", "1984", "café", "a\u00a0b", "\u2028", '"', "#", "한글", *(f"w{n}" for n in range(60))]
KEYS = [word.encode() for word in WORDS]
MATRIX = (rng.normal(size=(len(WORDS), 7)) * 10.0 ** rng.integers(-8, 8, (len(WORDS), 7))).astype(np.float32)
GLOVE = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(WORDS, MATRIX, strict=True))
TEXT = f"{len(WORDS)} 7\n{GLOVE}"


def binary(keys=KEYS, after=b"\n"):
    return b"%d 7\n" % len(keys) + b"".join(
        key + b" " + row.tobytes() + after for key, row in zip(keys, MATRIX, strict=False)
    )


SAVED_AS = {
    "text zstd": pa.compress(TEXT.encode(), "zstd", asbytes=True),
    "binary tar.gz": tarred({"README": b"Some words.", "./vectors.bin": binary()}),
    "zip with notes": zipped({"README": "Some words.", "meta.json": "{}", "model.bin": binary()}),
    "binary": binary(),
    "binary without newlines": binary(after=b""),
    "binary gz": gzip.compress(binary()),
    "text": TEXT,
    "text bz2": bz2.compress(TEXT.encode()),
    "vec, with trailing spaces": TEXT.replace("\n", " \n"),
    "glove": GLOVE,
    "glove xz": lzma.compress(GLOVE.encode()),
    "crlf with a mark": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "tabs and blank rows": "\n" + TEXT.replace(" ", "\t").replace("\n", "\n\n"),
    "no last line end": GLOVE.strip(),
}


@pytest.fixture
def load(models, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "BLOCK", 601)  # so that rows straddle blocks
    return lambda content, **options: wordkin.import_vectors(write(tmp_path / "vectors.bin", content), **options)


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_gives_the_same_model(load, form):
    model = load(SAVED_AS[form])
    assert model.words() == [(word, None) for word in WORDS]
    assert model.matrix.tobytes() == MATRIX.tobytes()


def test_keys_may_hold_spaces(load):
    model = load(". . . 1 2\nthe 3 4\nwindows 95 5 6\nat a@b.c 7 8\n")
    assert [word for word, _ in model.words()] == [". . .", "the", "windows 95", "at a@b.c"]
    assert model.vector("windows 95").tolist() == [5, 6]


@pytest.mark.parametrize("kind", ["binary", "text"])
def test_bad_keys_are_reported_and_cost_no_other_row(load, kind):
    keys = [b"a", "café".encode()[:-1], b"b", b"a", b"c"]
    text = b"".join(
        b"%s %s\n" % (key, " ".join(map(str, row)).encode()) for key, row in zip(keys, MATRIX, strict=False)
    )
    model = load(binary(keys) if kind == "binary" else text)
    assert model.matrix.tolist() == MATRIX[[0, 2, 4]].tolist()
    assert [(row["row"], row["key"]) for row in model.manifest["imported"]["skipped"]] == [(2, "caf\\xc3"), (4, "a")]


def test_nan_is_never_published(load):
    model = load("a 1 2\nb nan 1\nc 1e99 1\n")
    assert len(model) == 1 and model.manifest["imported"]["skipped_count"] == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps({"a": 1}), "pickle"),
        (b"\x4a" + bytes(7) + b'{"embeddings":{"dtype":"F32","shape":[1,1],"data_offsets":[0,4]}}', "safetensors"),
        (binary()[:-9], "cut short"),
        (TEXT[: TEXT.index("w40")], "cut short"),
        (TEXT[: TEXT.index("w40") + 20], "line 50"),
        (b"1000000000 7" + binary()[4:], "limits are"),
        ("1 2\na 1 2\nb 3 4\n", "header says 1"),
        ("2 2\na 0.11 0.22 0.33\nb 0.33 0.44 0.55\n", "line 2"),
        ("a 0.11 0.22\nb 0.11 0.22\nc 0.11 0.22 0.33\n", "line 3"),
        ("2 2\na 1 2\nb 3,5 4\n", "line 3"),
        ("just some prose\n", "not a vector file"),
        ("", "not a vector file"),
    ],
    ids=lambda value: str(value)[:14],
)
def test_what_is_not_a_whole_vector_file_is_refused(load, models, content, message):
    with pytest.raises(wordkin.BadInput, match=message):
        load(content)
    assert Store(models).names() == []


@pytest.mark.parametrize("name", ["out.bin", "out.txt", "out.vec.gz", "out.txt.xz"])
def test_gensim_loads_an_export_to_the_same_values(load, tmp_path, name):
    load(TEXT).export(tmp_path / name)
    keyed = KeyedVectors.load_word2vec_format(tmp_path / name, binary=name.endswith("bin"))
    assert keyed.index_to_key == WORDS and keyed.vectors.tobytes() == MATRIX.tobytes()


@pytest.mark.parametrize("is_binary", [True, False])
def test_gensims_files_import_to_the_same_values(load, tmp_path, is_binary):
    keyed = KeyedVectors(7)
    keyed.add_vectors(WORDS, MATRIX)
    keyed.save_word2vec_format(tmp_path / "theirs", binary=is_binary)
    assert load((tmp_path / "theirs").read_bytes()).matrix.tobytes() == MATRIX.tobytes()


@pytest.mark.parametrize(
    ("format", "key"),
    [("word2vec-text", "new york"), ("word2vec-binary", "new york"), ("projector", "a\tb")],
)
def test_a_key_that_would_not_come_back_stops_the_export(models, tmp_path, format, key):
    with pytest.raises(wordkin.Conflict) as caught:
        plant(models, {"a": (1, 0), key: (0, 1), "z": (1, 1)}).export(write(tmp_path / "out", "kept"), format)
    assert repr(key) in str(caught.value) and (tmp_path / "out").read_text() == "kept"


def test_parquet_holds_every_row_across_row_groups(models, tmp_path):
    vectors = rng.normal(size=(9000, 1000)).astype(np.float32)
    plant(models, named(vectors), counts=range(9000, 0, -1)).export(tmp_path / "out.parquet")
    table = pq.read_table(tmp_path / "out.parquet")
    assert (table["word"][-1].as_py(), table["count"][0].as_py()) == ("w8999", 9000)
    assert np.array_equal(np.stack(table["vector"].to_numpy()), vectors)


def test_projector_metadata_has_a_header_only_with_two_columns(models, tmp_path):
    plant(models, COMPASS).export(tmp_path / "folder", "projector")
    assert (tmp_path / "folder/metadata.tsv").read_text().splitlines() == list(COMPASS)
    assert np.loadtxt(tmp_path / "folder/vectors.tsv", delimiter="\t") == pytest.approx(
        np.array(list(COMPASS.values()))
    )
    plant(models, COMPASS, counts=[5, 4, 3, 2, 1]).export(tmp_path / "out.zip")
    assert zipfile.ZipFile(tmp_path / "out.zip").read("metadata.tsv").startswith(b"word\tcount\neast\t5\n")


NUMBERED = "Room 1{0}0.11 0.25 -0.5\nRoom 2{0}0.75 0.125 1.5\nGate 7{0}0.5 -0.25 0.33\n"


@pytest.mark.parametrize("content", [NUMBERED.format("\t"), "3 3\n" + NUMBERED.format(" ")])
def test_a_tab_or_the_headers_dim_says_where_a_key_ends(load, content):
    model = load(content)
    assert ([word for word, _ in model.words()], model.dim) == (["Room 1", "Room 2", "Gate 7"], 3)
    assert "release 10.04" in load("2 2\nrelease 10.04 0.25 0.5\nhouse 0.1 0.2\n", model="other")
    with pytest.raises(wordkin.BadInput, match="may be part of the key"):
        load(NUMBERED.format(" "))


@pytest.mark.parametrize("keys", [["haus", "tür", "größe"], ["maison", "café"]])
@pytest.mark.parametrize("kind", ["binary", "text"])
def test_keys_in_another_encoding_are_refused_until_it_is_named(load, keys, kind):
    text = "".join(f"{key} 1 2\n" for key in keys).encode("latin-1")
    content = binary([key.encode("latin-1") for key in keys]) if kind == "binary" else text
    with pytest.raises(wordkin.BadInput, match="`encoding`"):
        load(content)
    assert [word for word, _ in load(content, encoding="latin-1").words()] == keys


def test_one_of_several_vector_files_can_be_picked(load):
    archive = zipped({"README": "Some words.", "small/model.txt": "a 1 2\n", "model.bin": binary()})
    with pytest.raises(wordkin.BadInput, match=r"2 vector files: model\.bin, small/model\.txt.*`member`"):
        load(archive)
    assert (len(load(archive, member="model.txt")), len(load(archive, member="model.bin"))) == (1, len(WORDS))
    with pytest.raises(wordkin.BadInput, match="no file 'other'"):
        load(archive, member="other")


def test_a_wrong_row_count_has_a_way_through(load):
    with pytest.raises(wordkin.BadInput, match="ignore_row_count"):
        load("3 2\na 1 2\nb 3 4\n")
    assert len(load("3 2\na 1 2\nb 3 4\n", ignore_row_count=True)) == 2


@pytest.mark.parametrize("counts", [None, range(len(WORDS), 0, -1)])
def test_a_parquet_export_imports_to_the_same_keys_counts_and_vectors(load, models, tmp_path, counts):
    exported = plant(models, dict(zip(WORDS, MATRIX, strict=True)), "first", counts)
    exported.export(tmp_path / "out.parquet")
    model = load((tmp_path / "out.parquet").read_bytes())
    assert model.words() == exported.words() and model.matrix.tobytes() == MATRIX.tobytes()


def test_the_projector_has_no_blank_line_to_pass_over(models, tmp_path):
    plant(models, {"a": (1, 0), "\u00a0": (0, 1), "b": (1, 1)}).export(tmp_path / "folder", "projector")
    lines = [line for line in (tmp_path / "folder/metadata.tsv").read_text().split("\n") if line.strip()]
    assert [line.split("\t")[0] for line in lines] == ["word", "a", "\u00a0", "b"]


@given(
    st.lists(st.from_regex(r"[a-zé한#_.][a-z0-9é#_.-]{0,6}", fullmatch=True), min_size=1, max_size=30, unique=True),
    st.sampled_from([1, 2, 5, 40]),
    st.sampled_from(["%s %s\n", "%s\t%s\n", "%s %s \r\n", "binary"]),
    st.booleans(),
    st.sampled_from([bytes, gzip.compress, lambda data: tarred({"v": data}), lambda data: zipped({"v": data})]),
)
def test_random_vectors_read_back_as_they_were(tmp_path_factory, keys, dim, line, has_header, pack):
    vectors = np.random.default_rng(len(keys)).normal(size=(len(keys), dim)).astype(np.float32)
    if line == "binary":
        body = b"".join(b"%s %s\n" % (key.encode(), row.tobytes()) for key, row in zip(keys, vectors, strict=True))
    else:
        body = "".join(line % (key, " ".join(map(str, row))) for key, row in zip(keys, vectors, strict=True)).encode()
    header = b"%d %d\n" % vectors.shape if has_header or line == "binary" else b""
    for member in packing.members(write(tmp_path_factory.getbasetemp() / "vectors", pack(header + body))):
        blocks = list(open_vectors(member).rows)
    assert [key.decode() for block in blocks for key in block.keys] == keys
    assert np.array_equal(np.concatenate([block.vectors for block in blocks]), vectors)


def test_a_suffix_that_no_format_has_is_refused(compass, tmp_path):
    for name in ("out.csv", "out.json.gz"):
        with pytest.raises(wordkin.BadInput, match="No format has the suffix"):
            compass.export(tmp_path / name)
        assert not (tmp_path / name).exists()


def test_every_exported_field_has_a_column_of_its_own(compass, tmp_path):
    fields = {"score": 1, "neighbor_score": 2, "=a": 3, "'=a": 4}
    wordkin.update_items({"near": fields})
    compass.export(tmp_path / "near.csv", "neighbors", k=1, fields=fields)
    header, first = (line.replace('"', "").split(",") for line in (tmp_path / "near.csv").read_text().splitlines()[:2])
    assert first[4:] == ["1", "2", "3", "4"] and header[5] == "neighbor_score" and len(set(header)) == 8
