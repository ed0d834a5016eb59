"""Small corpora and models, and real processes to test them through."""

import io
import json
import os
import subprocess
import tarfile
import zipfile

import numpy as np
from gensim.models import KeyedVectors

import wordkin
from tests.harness.processes import WORDKIN
from wordkin.store.publish import publish
from wordkin.store.registry import Store

SENTENCE = "I read sci-fi books and drink orange juice"
COMPASS = {"east": (1, 0), "near": (0.8, 0.6), "big": (6, 8), "north": (0, 1), "west": (-1, 0)}
LOG = {"session_column": "session", "item_column": "item"}
AS_TYPED = {"name": "whitespace", "lowercase": False, "phrases": False}


def plant(models, vectors, name="default", counts=None, promote="always"):
    """Publishes given vectors as if they had been imported, or with `counts` as if trained."""
    arrays = {"vectors": np.array(list(vectors.values()), np.float32)}
    facts = {"tokenizer": AS_TYPED, "imported": {"format": "glove", "skipped_count": 0, "skipped": []}}
    if counts is not None:
        arrays["counts"] = np.array(counts)
        facts = {"tokenizer": AS_TYPED, "corpus": {"sha256": "", "bytes": 0, "tokens": int(sum(counts)), "distinct": 0}}
    return wordkin.load(publish(Store(models), name, list(vectors), arrays, facts, promote=promote)["model"], models)


def named(matrix):
    return {f"w{row}": vector for row, vector in enumerate(matrix)}


def as_gensim(model):
    keyed = KeyedVectors(model.dim)
    keyed.add_vectors([word for word, _ in model.words()], np.array(model.matrix))
    return keyed


def topical(tokens=30_000, topics=4, size=15, seed=0):
    """Lines of ten words from one topic. `t2w7` is word 7 of topic 2."""
    rng = np.random.default_rng(seed)
    return [
        [f"t{topic}w{word}" for word in rng.integers(size, size=10)]
        for topic in rng.integers(topics, size=tokens // 10)
    ]


def browsing(sessions=1500, aisles=20, size=12, seed=0):
    """Sessions that walk along one aisle, a step or two at a time. `a2i7` is item 7 of aisle 2."""
    rng = np.random.default_rng(seed)
    return [
        [f"a{aisle}i{place % size}" for place in rng.integers(size) + rng.integers(1, 3, rng.integers(2, 8)).cumsum()]
        for aisle in rng.integers(aisles, size=sessions)
    ]


def as_log(sessions):
    return "session,item\n" + "".join(f"{at},{item}\n" for at, items in enumerate(sessions) for item in items)


def as_text(sentences):
    return "".join(" ".join(sentence) + "\n" for sentence in sentences)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def words_of(results):
    return [result["word"] if isinstance(result, dict) else result.word for result in results]


def run(*arguments, env=None, **options):
    command = [*WORDKIN, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, **(env or {})}, **options)


def run_json(*arguments, **options):
    done = run(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members, mode="w:gz"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def shelves(aisles=20, size=12):
    """A catalogue for `browsing`. An item's title names its aisle, and every other item is in stock."""
    rows = (
        f"a{aisle}i{item},kind{aisle} thing,{item + 0.5},{item % 2 == 0}\n"
        for aisle in range(aisles)
        for item in range(size)
    )
    return "sku,title,price,in_stock\n" + "".join(rows)
