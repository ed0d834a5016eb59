"""Alignment, and finding the words that changed."""

import json

import numpy as np

import wordkin
from benchmarks.measure import wordkin_command
from benchmarks.trainers import ours
from benchmarks.vectors import stored


def versions(bench):
    periods(bench)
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


def periods(bench):
    """Halves take turns of 50 lines. The thresholds were chosen on the early period's halves."""
    bench.section("Two periods of speeches, and two halves of one")
    texts = {name: bench.corpus(f"speeches-{name}") for name in ("early", "late")}
    lines = texts["late"].read_text().splitlines(keepends=True)
    for half in (0, 1):
        texts[half] = bench.work / f"half-{half}.txt"
        texts[half].write_text("".join(line for at, line in enumerate(lines) if at // 50 % 2 == half))
    models = {name: wordkin.train(path, keep=False, progress=False) for name, path in texts.items()}
    for label, old, new in (("1790 to 1899, and 1946 to 2019", "early", "late"), ("Two halves of the second", 0, 1)):
        report = models[old].compare(models[new], limit=5)
        top = ", ".join(change["word"] for change in report["changed"])
        bench.row(label, f"{report['flagged']} of {report['compared']:,} flagged", note=f"the top five: {top}")
