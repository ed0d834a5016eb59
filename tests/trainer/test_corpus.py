import bz2
import gzip
import lzma
import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import SENTENCE, tarred, write, zipped
from tests.trainer.reading import counts, lines_of, read
from wordkin import BadInput
from wordkin.text import packing
from wordkin.text.tokenizer import Tokenizer
from wordkin_trainer.corpus import chunks, sources
from wordkin_trainer.corpus.ids import encode
from wordkin_trainer.corpus.vocabulary import pick_min_count

TEXT = "Café au lait\nDon’t stop, sci-fi!\n"
LINES = [["café", "au", "lait"], ["don't", "stop", "sci-fi"]]


SAVED_AS = {
    "plain": TEXT.encode(),
    "gzip": gzip.compress(TEXT.encode(), mtime=0),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "zip": zipped({"b": TEXT[13:], "../../a": TEXT[:12], "__MACOSX/._a": "\0", ".DS_Store": "\0", "folder/": ""}),
    "zstd": pa.compress(TEXT.encode(), "zstd", asbytes=True),
    "tar": tarred({"./a": TEXT[:12].encode(), "b.gz": gzip.compress(TEXT[13:].encode()), "._a": b"\0"}, "w"),
    "tar.gz": tarred({"news/all.txt": TEXT.encode()}),
    "utf-8 mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "blank rows": ("\n \n" + TEXT.replace("\n", "\n\n\t\n")).encode(),
    "no last line end": TEXT.strip().encode(),
    "decomposed": unicodedata.normalize("NFD", TEXT).encode(),
    "no-break spaces": TEXT.replace(" ", "\u00a0").encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, form):
    assert lines_of(read(tmp_path, SAVED_AS[form], "corpus")) == LINES


def test_the_encoding_option_is_honoured_and_a_mark_overrules_it(tmp_path):
    assert lines_of(read(tmp_path, TEXT.encode("cp1252"), encoding="cp1252")) == LINES
    assert lines_of(read(tmp_path, TEXT.encode("utf-8-sig"), encoding="cp1252")) == LINES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a b\r\nc d\r\ncaf\xe9 e\n", "corpus.txt, line 3: byte 0xe9"),
        (b"a b\n" * 100 + b"\xff", "line 101"),
        (b"a b\nc \xe2\x82", "line 2"),
        (b"a b\n\x00\x01\x02", "line 2: a NUL"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-9], "cut short or damaged"),
        (lzma.compress(TEXT.encode())[:-9], "cut short or damaged"),
        (zipped({"a": TEXT})[:-9], "cut short or damaged"),
        (tarred({"a": TEXT.encode() * 99})[:-9], "cut short or damaged"),
        (tarred({"a": TEXT.encode(), "b": TEXT.encode()}, "w")[:1100], "cut short or damaged"),
        (pa.compress(TEXT.encode(), "zstd", asbytes=True)[:-9], "cut short or damaged"),
        (zipped({"[Content_Types].xml": "<a> b </a>"}), "office document"),
        (b"", r"no words \(0 tokens, 0 distinct\)"),
        (b"... !!!\n", "no words"),
        (b"a\nb\na\n", "No line has two words"),
        (b"a " + b"b" * 5000, "5,000 characters, and the limit is 4,096"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(packing, "BLOCK", 16)
    with pytest.raises(BadInput, match=message):
        read(tmp_path, content)


def test_unpacking_stops_at_its_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDKIN_MAX_UNPACKED", "1MB")
    for bomb in (gzip.compress(b"a b\n" * 10**6), zipped({"a": "a b\n" * 10**6})):
        with pytest.raises(BadInput, match=r"more than 1 MB.*WORDKIN_MAX_UNPACKED"):
            read(tmp_path, bomb)


@pytest.mark.parametrize("name", ["words", "whitespace"])
@given(st.lists(st.text("ab É'-.1+#@🙂 \n\t\u00a0\u2028한中", max_size=30), max_size=8), st.integers(1, 40))
def test_blocks_give_what_tokenizing_each_line_gives(tmp_path_factory, name, pieces, size):
    tokenizer = Tokenizer(name, lowercase=name == "words", rules=2)
    corpus = encode(sources._regroup(pieces, size), tokenizer, tmp_path_factory.getbasetemp())
    expected = [tokens for line in "".join(pieces).split("\n") if (tokens := tokenizer.split(line))]
    assert lines_of(corpus) == expected
    assert dict(zip(corpus.words, corpus.counts, strict=True)) == Counter(token for line in expected for token in line)


def test_many_distinct_chunks_are_counted_right_when_the_table_grows_and_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_MOST_CHUNKS", 5000)
    blocks = [" ".join(f"{'x' * (n % 12)}{n * step % 9001}," for n in range(7000)) + "\n" for step in (1, 7, 1)]
    assert lines_of(encode(blocks, Tokenizer(), tmp_path)) == [block.replace(",", "").split() for block in blocks]


def test_a_word_split_by_a_line_end_is_joined_within_a_file_or_a_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "BLOCK", 4)
    files = zipped({"a": "my country-\r\nmen and sub-", "b": "next file"})
    table = 'id,text\n1,"my country-\nmen and sub-"\n2,next file\n'
    for corpus in (read(tmp_path, files), read(tmp_path, table, "table.csv", text_column="text")):
        assert lines_of(corpus) == [["my", "countrymen", "and", "sub"], ["next", "file"]]


def test_the_textbook_sentence_has_eight_words(tmp_path):
    assert list(counts(read(tmp_path, SENTENCE))) == SENTENCE.lower().split()


def test_stop_words_min_count_and_max_vocab(tmp_path):
    text = "The a b the c a b THE a d\n"
    assert counts(read(tmp_path, text, stop_words=["THE"])) == {"a": 3, "b": 2, "c": 1, "d": 1}
    assert counts(read(tmp_path, text, min_count=2)) == {"the": 3, "a": 3, "b": 2}
    assert counts(read(tmp_path, text, max_vocab=2, stop_words=["the"])) == {"a": 3, "b": 2}
    with pytest.raises(BadInput, match=r"No word occurs 5 times or more \(10 tokens, 5 distinct\)"):
        read(tmp_path, text, min_count=5)


def test_files_and_folders_never_run_into_each_other(train, tmp_path):
    write(tmp_path / "folder/deep/one.txt", "a b")
    write(tmp_path / "folder/two.txt.gz", gzip.compress(b"c d"))
    write(tmp_path / "folder/.git/index", b"\0")
    model = train([tmp_path / "folder", write(tmp_path / "three", "e f")])
    assert model.words() == [(word, 1) for word in "abcdef"]
    assert model.context("b", k=1)[0].word == "a"


def test_chinese_and_japanese_are_segmented_or_refused(tmp_path):
    text = "我喜欢在北京学习中文。\n私は東京の大学に行きます。\n"
    assert {"喜欢", "北京", "学习", "東京", "大学"} <= set(counts(read(tmp_path, text)))
    with pytest.raises(BadInput, match="no spaces between its words"):
        read(tmp_path, text + "a b\n", tokenizer="whitespace")
    assert "北京" in counts(read(tmp_path, "我 喜欢 在 北京 学习 コンピューター\n", tokenizer="whitespace"))


def test_korean_particles_are_dropped(tmp_path):
    corpus = read(tmp_path, "서울은 한국의 수도이다.\n나는 서울에서 밥을 먹었다.\n", tokenizer="korean")
    assert lines_of(corpus) == [["서울", "한국", "수도"], ["나", "서울", "밥", "먹다"]]


@pytest.mark.parametrize(
    ("once", "frequent", "expected"),
    [(1_800_000, 2_200_000, 5), (2_100_000, 1_900_000, 2), (4_000_000, 0, 2), (30_000, 20_000, 1), (20_000, 30_000, 2)],
)
def test_only_a_small_corpus_keeps_words_that_it_has_once(once, frequent, expected):
    assert pick_min_count(np.repeat([1, 100], [once, frequent // 100])) == expected


def test_utf_16_without_a_mark_names_the_encodings_that_can_read_it(tmp_path):
    with pytest.raises(BadInput, match="utf-16-le"):
        read(tmp_path, TEXT.encode("utf-16-le"), encoding="utf-16")
    assert lines_of(read(tmp_path, TEXT.encode("utf-16-le"), encoding="utf-16-le")) == LINES
