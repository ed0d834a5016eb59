"""Queries and files, in Python and on the command line."""

import sys
import time

import faiss
import numpy as np
from gensim.models import KeyedVectors

from benchmarks.measure import each, peer, timed, wordkin_command
from benchmarks.trainers import fresh
from benchmarks.vectors import SIZES, some_words, stored


def search(bench):
    bench.section("Exact top 10")
    for name in SIZES:
        _search(bench, name, SIZES[name])


def _search(bench, name, size):
    model, path = stored(bench, name)
    keyed, words = KeyedVectors.load(str(path)), some_words(model, 1000)
    units, flat, few = keyed.get_normed_vectors(), faiss.IndexFlatIP(model.dim), words[: 300 if name == "small" else 20]
    flat.add(units)
    rows = [keyed.key_to_index[word] for word in words]
    agree = np.mean(
        [[hit.word for hit in model.neighbors(w)] == [word for word, _ in keyed.most_similar(w)] for w in few]
    )
    one = each(model.neighbors, few)
    bench.row(f"One, {size}", one, "gensim", each(keyed.most_similar, few), 5, f"{agree:.0%} of lists identical")
    bench.row(
        f"One, {size}", one, "FAISS flat", each(lambda row: flat.search(units[row : row + 1], 11), rows[: len(few)]), 4
    )

    def product(batch):
        for part in np.array_split(batch, 8):
            np.argpartition(units[part] @ units.T, -11, axis=1)

    times = {"FAISS flat": _once(lambda: flat.search(units[rows], 11)), "NumPy": _once(lambda: product(rows))}
    best = min(times, key=times.get)
    bench.row(f"A batch of 1,000, {size}", batch := each(model.neighbors_batch, [words], 1), best, times[best], 2)
    if name == "small":
        bench.row(
            f"Ten times that batch, {size}",
            f"{each(model.neighbors_batch, [words * 10], 1) / batch:.1f}x the time",
            target="12x at most",
        )

    theirs = min(peer("gensim_query", path, words[0]).seconds for _ in range(3))
    script = f"import wordkin; print(wordkin.load({name!r}).neighbors({words[0]!r}))"
    for interface, start in {
        "command line": lambda: wordkin_command("neighbors", words[0], "--model", name),
        "Python": lambda: timed(sys.executable, "-c", script),
    }.items():
        bench.row(
            f"Start to first answer, {size}, {interface}",
            min(start().seconds for _ in range(3)),
            "gensim",
            theirs,
            3 if name == "small" else 5,
        )


def _once(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def verbs(bench):
    bench.section(f"Other queries in Python, {SIZES['small']}")
    model, path = stored(bench, "small")
    keyed, words = KeyedVectors.load(str(path)), some_words(model, 5000)
    triples, lists = [words[at : at + 3] for at in range(0, 300, 3)], [words[at : at + 50] for at in range(0, 5000, 50)]
    frequent = int((model.counts >= 50).sum())
    evaluation = [bench.data / "eval/questions-words.txt"]
    for what, inputs, own, theirs in [
        ("Analogy", triples, lambda t: model.analogy(*t), lambda t: keyed.most_similar(t[1:], t[:1])),
        (
            "Analogy by 3CosMul",
            triples,
            lambda t: model.analogy(*t, method="mul"),
            lambda t: keyed.most_similar_cosmul(t[1:], t[:1]),
        ),
        (
            "Neighbours, `deny` of 50",
            lists,
            lambda w: model.neighbors(w[0], deny=w),
            lambda w: keyed.most_similar(w[0], topn=60),
        ),
        (
            "Neighbours, `allow` of 1,000",
            words[:20],
            lambda w: model.neighbors(w, allow=words[:1000]),
            lambda w: np.argsort(keyed.distances(w, words[:1000])),
        ),
        (
            "Neighbours, `min_count` 50",
            words[:100],
            lambda w: model.neighbors(w, min_count=50),
            lambda w: keyed.most_similar(w, restrict_vocab=frequent),
        ),
        ("Vector", words, model.vector, keyed.get_vector),
        ("Similarity", triples, lambda t: model.similarity(*t[:2]), lambda t: keyed.similarity(*t[:2])),
        ("Odd one out of 50", lists, model.odd_one_out, keyed.doesnt_match),
        ("Embedding of 50 words", lists, lambda w: model.embed(" ".join(w)), keyed.get_mean_vector),
        ("Context", words[:100], model.context, None),
        ("Suggestions for an unknown word", words[:50], lambda w: model.unknown([w + "qz"]), None),
        ("Words by prefix", words[:100], lambda w: model.words(w[:3], 10), None),
    ]:
        bench.row(what, each(own, inputs), *(("gensim", each(theirs, inputs), 2) if theirs else ()))
    scores = []
    own = _once(lambda: scores.append(model.evaluate(*evaluation, restrict_vocab=30_000)["results"][0]["accuracy"]))
    theirs = _once(lambda: scores.append(keyed.evaluate_word_analogies(*evaluation, restrict_vocab=30_000)[0]))
    bench.row("Evaluate 19,544 analogies", own, "gensim", theirs, 2, "accuracy {:.4f} against {:.4f}".format(*scores))


def files(bench):
    bench.section("Import and export, on the command line")
    for name, size in SIZES.items():
        path = stored(bench, name)[1]
        for kind, file in {"binary": bench.work / "vectors.bin", "text": bench.work / "vectors.txt"}.items():
            theirs = (
                ("gensim", peer("gensim_convert", path, file).seconds, 2) if (name, kind) != ("large", "text") else ()
            )
            file.unlink(missing_ok=True)
            bench.row(f"Export {size}, {kind}", wordkin_command("export", file, "--model", name).seconds, *theirs)
            cost, target = (
                wordkin_command("import", file, "--model", fresh()),
                5 if (name, kind) == ("large", "text") else 2,
            )
            bench.row(
                f"Import {size}, {kind}",
                cost.seconds,
                "gensim",
                peer("gensim_convert", file).seconds,
                target,
                f"{cost.megabytes:.0f} MB",
            )
            file.unlink()
    for kind in ("parquet", "projector", "synonyms"):
        cost = wordkin_command("export", bench.work / f"export.{kind}", "--format", kind, "--model", "small")
        bench.row(f"Export {SIZES['small']}, {kind}", cost.seconds)
