"""What a user of gensim brings along: a fastText model of the published size, and a loop that pools texts."""

import shutil
import struct

import numpy as np
from gensim.models import KeyedVectors

from benchmarks.measure import in_turns, peer, wordkin_command
from benchmarks.trainers import fresh
from benchmarks.vectors import stored
from wordkin.store.registry import Store

_WORDS, _BUCKETS, _DIM = 2_000_000, 2_000_000, 300


def fasttext_import(bench):
    bench.section("A fastText model of 2M words and 2M buckets, at dim 300")
    path, name = bench.work / "fasttext.bin", fresh()
    _write_fasttext(path, stored(bench, "small")[0].keys)
    imported = wordkin_command("import", path, "--model", name)
    asked = wordkin_command("neighbors", "unheardof", "--model", name)
    shutil.rmtree(Store().folder(name))
    theirs = peer("gensim_fasttext", path, "unheardof")
    path.unlink()
    if theirs.output.strip() not in asked.output:
        raise RuntimeError(f"gensim finds {theirs.output}, and Wordkin {asked.output}")
    memory = f"{imported.megabytes:,.0f} MB against {theirs.megabytes:,.0f} MB"
    bench.row("Import, and a first query", imported.seconds + asked.seconds, "gensim", theirs.seconds, memory)
    bench.row("A first query, once it is imported", asked.seconds, "gensim", theirs.seconds)


def _write_fasttext(path, known):
    """With random numbers, and the settings of the models for 157 languages, which have n-grams of five characters."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(struct.pack("<14id", 793712314, 12, _DIM, 5, 1, 5, 10, 1, 2, 1, _BUCKETS, 5, 5, 100, 1e-4))
        file.write(struct.pack("<3i2q", _WORDS, _WORDS, 0, 100 * _WORDS, -1))
        for row in range(_WORDS):
            word = f"{known[row % len(known)]}_{row // len(known)}"
            file.write(word.encode() + struct.pack("<xqx", 5 * _WORDS // (row + 1)))
        for rows in (_WORDS + _BUCKETS, _WORDS):
            file.write(struct.pack("<x2q", rows, _DIM))
            file.writelines(rng.random((10_000, _DIM), np.float32) - np.float32(0.5) for _ in range(rows // 10_000))


def pooling(bench):
    bench.section("Embedding 100,000 texts, 68k x 100")
    model, path = stored(bench, "small")
    keyed, words = KeyedVectors.load(str(path)), bench.corpus("wiki17m").read_text().split(maxsplit=5_000_000)

    def loop(lists):
        return np.array([keyed.get_mean_vector(tokens, pre_normalize=False) for tokens in lists])

    for length in (10, 50):
        lists = [words[start : start + length] for start in range(0, 100_000 * length, length)]
        texts = list(map(" ".join, lists))
        for what, given, theirs in (
            ("Texts", texts, lambda texts: loop(text.lower().split() for text in texts)),
            ("Lists", lists, loop),
        ):
            seconds = in_turns([lambda given: model.embed(given, unknown="zero"), theirs], [given])
            bench.row(f"{what} of {length} words", seconds[0], "gensim", seconds[1])
