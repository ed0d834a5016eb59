"""Approximate search beside the exact one, and beside FAISS's clusters of 4-bit codes with exact rescoring."""

import time
from functools import partial

import faiss
import numpy as np

from benchmarks.measure import duration, in_turns, once
from benchmarks.vectors import grown_model, some_words

RECALL = 0.95


def approximate(bench):
    bench.section("Approximate search: one top 10", ("Time", "Recall", "Against exact", "Build", "Size beside W"))
    for name, size, rows, dim in (("shop", "1M x 100", 10**6, 100), ("large", "1M x 300", 10**6, 300)):
        model = grown_model(bench, name, rows, dim)
        began = time.perf_counter()
        facts, words = model.build_index(), some_words(model, 1000, seed=7)
        seconds = time.perf_counter() - began
        exact, found = (
            [{hit.word for hit in hits} for hits in model.neighbors_batch(words, approximate=how)]
            for how in (False, True)
        )
        peer, *theirs = _faiss(model, words, exact, facts["clusters"])
        plain, *times = in_turns([model.neighbors, partial(model.neighbors, approximate=True), peer], words)
        runs = ("Wordkin", _recall(exact, found), seconds, facts["bytes"]), ("FAISS", *theirs)
        for one, (who, recall, built, held) in zip(times, runs, strict=True):
            bench.plain(
                f"{size}, {who}",
                duration(one),
                f"{recall:.3f}",
                f"{plain / one:.1f}x",
                duration(built),
                f"{held / 1e6:.0f} MB",
            )


def _recall(exact, found):
    return np.mean([len(true & set(hits)) / len(true) for true, hits in zip(exact, found, strict=True)])


def _faiss(model, words, exact, clusters):
    """Its quickest setting that reaches the recall. It is picked on these very words, which favours it."""
    units, keys = (model.matrix * model.index.scales[:, None].astype(np.float32)), model.keys
    index = faiss.index_factory(model.dim, f"IVF{clusters},PQ{model.dim // 2}x4fsr,RFlat")
    coded = faiss.extract_index_ivf(index)
    built = once(lambda: index.train(units[:: len(units) // (48 * clusters)]) or index.add(units))

    def search(word):
        return [keys[row] for row in index.search(units[model.lexicon.row(word)][None], 11)[1][0][1:]]

    def tried(probes, k_factor):
        coded.nprobe, index.k_factor = probes, k_factor
        began, recall = time.perf_counter(), _recall(exact, map(search, words))
        return time.perf_counter() - began, recall, probes, k_factor

    reaching = (
        next(
            (run for probes in np.geomspace(150, 1200, 12) if (run := tried(int(probes), k_factor))[1] >= RECALL), None
        )
        for k_factor in (4, 10)
    )
    _, recall, coded.nprobe, index.k_factor = min(filter(None, reaching))
    return search, recall, built, len(units) * (model.dim // 4 + 8) + 4 * clusters * model.dim
