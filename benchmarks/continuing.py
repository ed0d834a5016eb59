"""What `continue_from` does to a parent's scores, with no options, and where it puts new words."""

from collections import Counter

import numpy as np

from benchmarks.gate import first
from benchmarks.trainers import ours, quality

PARENT = 1_200_000  # tokens, which leaves ten times as many for the new text
START = 30_000  # lines: the weights of the blend were chosen on a parent from the ones before


def continuing(bench):
    bench.section(
        "Continuing a parent of 1.2 million tokens", ("Quality", "New words among their kind", "Trained afresh")
    )
    lines = [line.split() for line in bench.corpus("wiki17m").read_text().splitlines()[START:]]
    old = first(lines, PARENT)
    parent = _train(bench, old)
    bench.plain("The parent", quality(bench, parent), "", "")
    for share in (0.001, 0.01, 0.1, 1, 10):
        new = first(lines[len(old) :], PARENT * share)
        continued = _train(bench, new, continue_from=parent.model.ref)
        afresh = quality(bench, _train(bench, old + new))
        bench.plain(f"{share:g} times its text", quality(bench, continued), _landing(bench, parent.model, new), afresh)


def _train(bench, lines, **options):
    (bench.work / "continuing.txt").write_text("\n".join(map(" ".join, lines)))
    return ours(bench.work / "continuing.txt", options)


def _landing(bench, parent, lines):
    """Some known words are renamed in the new text. How near does each then land to its old self?"""
    counts = Counter(word for line in lines for word in line)
    chosen = [word for word, _ in parent.words(limit=3000, offset=100) if counts[word] >= 5]
    chosen = set(chosen[:: max(2, len(chosen) // 100)])
    renamed = [[f"{word}zz" if word in chosen else word for word in line] for line in lines]
    model = _train(bench, renamed, continue_from=parent.ref).model
    ranks = [[hit.word for hit in model.neighbors(f"{word}zz", len(model))].index(word) + 1 for word in chosen]
    return f"median rank {np.median(ranks):,.0f} of {len(model):,}, for {len(chosen)} words"
