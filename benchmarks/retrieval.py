"""Site search on SciFact: synonyms and pooled vectors beside Lucene's BM25, and starting from pretrained vectors."""

import csv
import json
import lzma
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from gensim.parsing.porter import PorterStemmer

import wordkin
from benchmarks.trainers import Trained, fresh, ours, quality
from tests.harness import lucene

SEEDS = (1, 2, 3)
VECTOR_WEIGHT = 0.2  # against BM25's 0.8; it was chosen with the abstracts' titles as queries


class Collection(NamedTuple):
    documents: list
    queries: list
    relevant: list  # a set of documents for each query


def scifact(bench):
    def lines(name):
        return lzma.decompress((bench.data / "retrieval/scifact" / f"{name}.xz").read_bytes()).decode().split("\n")[:-1]

    documents, queries = (
        {row["id"]: row["text"] for row in map(json.loads, lines(f"{name}.jsonl"))} for name in ("docs", "queries")
    )
    places, relevant = {id: at for at, id in enumerate(documents)}, defaultdict(set)
    for row in csv.DictReader(lines("qrels.tsv"), delimiter="\t"):
        relevant[row["query"]].add(places[row["doc"]])
    (bench.work / "scifact.txt").write_text("\n".join(" ".join(text.split()) for text in documents.values()))
    return Collection(list(documents.values()), [queries[id] for id in relevant], list(relevant.values()))


def ndcg(collection, rankings):
    gains = 1 / np.log2(np.arange(2, 12))
    pairs = zip(rankings, collection.relevant, strict=True)
    return np.mean(
        [
            sum(g for g, hit in zip(gains, found, strict=False) if hit in right) / gains[: len(right)].sum()
            for found, right in pairs
        ]
    )


def by_vectors(collection, model):
    scores = model.embed(collection.queries) @ model.embed(collection.documents).T
    return [{hit: row[hit] for hit in np.argsort(-row)[:100].tolist()} for row in scores]


def fused(by_words, by_meaning):
    total = Counter()
    for scores, weight in ((by_words, 1 - VECTOR_WEIGHT), (by_meaning, VECTOR_WEIGHT)):
        low, high = min(scores.values(), default=0), max(scores.values(), default=0)
        total.update({hit: weight * (score - low) / (high - low or 1) for hit, score in scores.items()})
    return dict(total.most_common())


def retrieval(bench):
    bench.section("Site search on SciFact: nDCG@10", ("No stemming", "Stemming and stop words"))
    collection, rows, stem, counts = scifact(bench), defaultdict(list), PorterStemmer().stem, []
    plain = [lucene.search(*collection[:2], stemming=stemming) for stemming in (False, True)]
    rows["BM25"].append([ndcg(collection, found) for found in plain])
    for seed in SEEDS:
        model = ours(bench.work / "scifact.txt", {}, seed=seed).model
        for kind in ("synonyms-wide", "synonyms"):
            model.export(bench.work / "synonyms.txt", kind)
            rules = (bench.work / "synonyms.txt").read_text()
            found = [lucene.search(*collection[:2], rules, stemming) for stemming in (False, True)]
            rows[f"BM25 with `{kind}`"].append([ndcg(collection, one) for one in found])
        pooled = by_vectors(collection, model)
        rows["Pooled vectors alone"].append([ndcg(collection, pooled)] * 2)
        for name, rankings in (("BM25", plain), ("BM25 with `synonyms`", found)):
            rows[f"{name}, fused with pooled vectors"].append(
                [ndcg(collection, map(fused, one, pooled)) for one in rankings]
            )
        terms = [rule.partition(" => ")[2].split(", ") for rule in rules.splitlines()]
        counts.append((len(terms), sum(len(set(map(stem, rule))) > 1 for rule in terms)))
    for what, scores in rows.items():
        bench.plain(what, *(f"{score:.3f}" for score in np.mean(scores, 0)))
    print("\n{:,.0f} rules, of which {:,.0f} join words that Porter's stemmer keeps apart.".format(*np.mean(counts, 0)))


def pretrained(bench):
    bench.section("Continuing from an import, on SciFact", ("Quality", "nDCG@10 of pooled vectors"))
    collection, corpus = scifact(bench), bench.work / "scifact.txt"
    ours(bench.corpus("wiki17m"), {}).model.export(bench.work / "wiki.bin")
    parent = wordkin.import_vectors(bench.work / "wiki.bin", fresh())
    runs = {
        "The import, of wiki17m": [Trained(0, 0, parent)],
        "Continued on SciFact": [ours(corpus, {}, seed=seed, continue_from=parent.ref) for seed in SEEDS],
        "From scratch on SciFact": [ours(corpus, {}, seed=seed) for seed in SEEDS],
    }
    for what, trained in runs.items():
        score = np.mean([ndcg(collection, by_vectors(collection, run.model)) for run in trained])
        bench.plain(what, quality(bench, *trained), f"{score:.3f}")
