"""Alignment, and finding the words that changed."""

import json

import numpy as np

from benchmarks.measure import wordkin_command
from benchmarks.trainers import ours
from benchmarks.vectors import stored


def versions(bench):
    bench.section("Two versions of wiki17m")
    old, corpus = stored(bench, "small")[0], bench.corpus("wiki17m")
    new = ours(corpus, model="small", seed=2, promote="never").model
    words = [word for word, _ in old.words(limit=10_000)]
    found = new.neighbors_batch(old.vectors(words), 1)
    same = np.mean([hits[0].word == word for word, hits in zip(words, found, strict=True)])
    bench.row("Old vectors whose nearest new word is their own, of 10,000", f"{same:.1%}")

    def compare(other):
        return json.loads(wordkin_command("compare", old.ref, other.ref, "--json").output)

    report = compare(new)
    bench.row("Words flagged between two seeds", f"{report['flagged'] / report['compared']:.2%}")

    chosen = np.random.default_rng(0).choice(words[2000:], 20, replace=False).tolist()
    swaps = dict(zip(chosen, chosen[10:] + chosen[:10], strict=True))
    with corpus.open() as source, (bench.work / "swapped.txt").open("w") as target:
        target.writelines(" ".join([swaps.get(word, word) for word in line.split()]) + "\n" for line in source)
    changed = compare(ours(bench.work / "swapped.txt", seed=3).model)["changed"]
    caught = [change for change in changed[:25] if change["word"] in swaps]
    note = f"{sum(change['flagged'] for change in caught)} of them flagged"
    bench.row("Swapped words in the top 25, of 20", str(len(caught)), note=note)
