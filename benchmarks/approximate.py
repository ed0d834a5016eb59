"""Approximate search beside the exact one, FAISS's clusters of 4-bit codes, and USearch's graph."""

import time

import faiss
import numpy as np
from usearch.index import Index

from benchmarks.measure import THREADS, duration, in_turns, once
from benchmarks.vectors import grown_model, some_words

RECALL = 0.95


def approximate(bench):
    bench.section("Approximate search: one top 10", ("Time", "Recall", "Against exact", "Build", "Size beside W"))
    _compare(bench, "1M x 300", grown_model(bench, "large", 10**6, 300), {"FAISS": _faiss, "USearch": _usearch})
    # USearch's graph of so many rows takes about an hour to build on two cores.
    _compare(bench, "10M x 100", grown_model(bench, "huge", 10**7, 100), {"FAISS": _faiss})


def _compare(bench, size, model, peers):
    began = time.perf_counter()
    facts = model.build_index()
    seconds, words = time.perf_counter() - began, some_words(model, 500, seed=7)
    exact = [{hit.word for hit in hits} for hits in model.neighbors_batch(words)]

    def own(word):
        return [hit.word for hit in model.neighbors(word, approximate=True)]

    searches = {"Wordkin": (own, seconds, facts["bytes"])}
    searches |= {name: build(model, words, exact) for name, build in peers.items()}
    plain, *times = in_turns([model.neighbors, *(search for search, _, _ in searches.values())], words)
    for one, (who, (search, built, held)) in zip(times, searches.items(), strict=True):
        recall = f"{_recall(exact, map(search, words)):.3f}"
        bench.plain(
            f"{size}, {who}", duration(one), recall, f"{plain / one:.1f}x", duration(built), f"{held / 1e6:,.0f} MB"
        )


def _recall(exact, found):
    return np.mean([len(true & set(hits)) / len(true) for true, hits in zip(exact, found, strict=True)])


def _units(model):
    return model.matrix * model.index.scales[:, None].astype(np.float32)


def _faiss(model, words, exact):
    """Its quickest setting that reaches the recall. It is picked on these very words, which favours it."""
    units, clusters = _units(model), int(4 * len(model) ** 0.5)
    index = faiss.index_factory(model.dim, f"IVF{clusters},PQ{model.dim // 2}x4fsr,RFlat")
    coded = faiss.extract_index_ivf(index)
    built = once(lambda: index.train(units[:: len(units) // (48 * clusters)]) or index.add(units))

    def search(word):
        return model.version.vocabulary.at(
            index.search(units[model.view.lexicon.row(word)][None], 11)[1][0][1:].tolist()
        )

    def tried(probes, k_factor):
        coded.nprobe, index.k_factor = probes, k_factor
        began, recall = time.perf_counter(), _recall(exact, map(search, words))
        return time.perf_counter() - began, recall, probes, k_factor

    reaching = (
        next(
            (run for probes in np.geomspace(100, 1600, 17) if (run := tried(int(probes), k_factor))[1] >= RECALL), None
        )
        for k_factor in (4, 10)
    )
    _, _, coded.nprobe, index.k_factor = min(filter(None, reaching))
    return search, built, len(units) * (model.dim // 4 + 8) + 4 * clusters * model.dim


def _usearch(model, words, exact):
    """Its own defaults, with the narrowest search that reaches the recall on these very words."""
    units, index = _units(model), Index(ndim=model.dim, metric="cos")
    built = once(lambda: index.add(np.arange(len(units)), units, threads=THREADS))

    def search(word):
        return model.version.vocabulary.at(index.search(units[model.view.lexicon.row(word)], 11).keys[1:].tolist())

    for width in np.geomspace(32, 2048, 25):
        index.expansion_search = int(width)
        if _recall(exact, map(search, words)) >= RECALL:
            break
    return search, built, index.serialized_length
