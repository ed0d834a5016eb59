"""What the gate holds and what it lets through, with no checks given, on real text and real logs."""

import shutil
import time
from collections import defaultdict
from itertools import chain

import numpy as np

from benchmarks.logs import COLUMNS, sessions, write_log
from benchmarks.trainers import fresh, ours
from wordkin.store.fitness import assess
from wordkin.store.gate import judge
from wordkin.store.registry import Store
from wordkin.version import Version
from wordkin_trainer.corpus.gate_pairs import sample_pairs

SEEDS = (1, 2, 3)
TEXTS = {"50k": 50_000, "1M": 1_000_000, "17M": 17_000_000}
LOGS = {"Diginetica": "diginetica", "Online Retail": "online_retail_invoices"}
LIVES = ("trained", "format 1", "import")


def first(lines, tokens):
    return lines[: np.cumsum(list(map(len, lines))).searchsorted(tokens) + 1]


def gate(bench):
    """Each cell counts the right verdicts. Each seed takes another part of the text, where there is enough of it."""
    wiki = [line.split() for line in bench.corpus("wiki17m").read_text().splitlines()]
    columns = {}
    for name, size in TEXTS.items():
        starts = [(seed - 1) * 90_000 + 20_000 if size < 10**7 else 0 for seed in SEEDS]
        columns[name] = [_Trial(bench, wiki[start:], size, seed) for start, seed in zip(starts, SEEDS, strict=True)]
    for name, folder in LOGS.items():
        log = sessions(bench, folder)
        columns[name] = [_Trial(bench, log, sum(map(len, log)), seed, is_log=True) for seed in SEEDS]
    verdicts, costs = defaultdict(lambda: defaultdict(list)), {}
    for name, trials in columns.items():
        for trial in trials:
            for what, right in trial.run():
                verdicts[what][name].append(right)
        costs[name] = f"{np.median([trial.cost for trial in trials]):.1%}"
    bench.section("The gate: right verdicts of three, over a trained version / one of format 1 / an import", columns)
    for what, cells in verdicts.items():
        bench.plain(what, *(" / ".join(map(str, np.sum(cells[name], 0))) for name in columns))
    bench.plain("The gate's share of a run's time", *costs.values())


class _Trial:
    def __init__(self, bench, lines, size, seed, is_log=False):
        self.bench, self.lines, self.seed, self.is_log = bench, lines, seed, is_log
        self.corpus, self.size, self.rng, self.names = first(lines, size), size, np.random.default_rng(seed), []

    def train(self, lines, **options):
        """The version, the sample of its corpus, and the whole process's seconds."""
        path = self.bench.work / "gate.txt"
        if self.is_log:
            write_log(path, lines)
            options = COLUMNS | options
        else:
            path.write_text("\n".join(map(" ".join, lines)))
        self.names.append(fresh())
        run = ours(path, {"seed": self.seed}, model=self.names[-1], **options)
        rows = defaultdict(lambda: -2, {word: row for row, word in enumerate(run.model.keys)} | {None: -1})
        tokens = np.fromiter(map(rows.__getitem__, chain.from_iterable((*line, None) for line in lines)), np.int32)
        return run.model, tokens, run.seconds

    def goes_live(self, candidate, live):
        """Over `live` as it is, as format 1 would have stored it, and as an import of its vectors."""
        (new, tokens, seconds), verdicts = candidate, []
        newer = {"fitness", "holdout"}
        manifests = live.manifest, {key: value for key, value in live.manifest.items() if key not in newer}
        vectors = {name: array for name, array in live.version.arrays.items() if name != "counts"}
        versions = [Version(live.ref, manifest, live.version.arrays) for manifest in manifests]
        for version in [
            *versions,
            Version(live.ref, {"tokenizer": live.manifest["tokenizer"], "imported": {}}, vectors),
        ]:
            began = time.perf_counter()
            new.manifest["fitness"] = assess(new.version, version, sample_pairs(tokens))
            verdicts.append(judge(new.version, version, [])["passed"])
            self.share = (time.perf_counter() - began) / seconds
        return np.array(verdicts)

    def shuffled(self, lines):
        words = iter(self.rng.permutation(np.array(list(chain.from_iterable(lines)), object)))
        return [[next(words) for _ in line] for line in lines]

    def run(self):
        corpus, size, train = self.corpus, self.size, self.train
        base = train(corpus)
        live, junk, untrained = base[0], train(self.shuffled(corpus)), train(corpus, epochs=1, learning_rate=0.0005)
        held = {
            "Shuffled words or items": junk,
            "A tenth": train(first(corpus, size // 10)),
            "A hundredth": train(first(corpus, size // 100)),
            "One epoch at rate 0.0005": untrained,
            "`dim` 64": train(corpus, dim=64),
        }
        for what, candidate in held.items():
            yield f"Held: {what}", ~self.goes_live(candidate, live)
        yield "Live: a new seed", self.goes_live(train(corpus, seed=self.seed + 10), live)
        self.cost = self.share
        yield "Live: 20% more", self.goes_live(base, train(first(corpus, size / 1.2))[0])
        yield "Live: 20 times as much", self.goes_live(base, train(first(corpus, size / 20))[0])
        if len(self.lines) > 2 * len(corpus):
            earlier, later = live, train(first(self.lines[len(corpus) :], size))
        else:
            half = first(corpus, size / 2)
            earlier, later = train(half)[0], train(corpus[len(half) :])
        yield "Live: the next period", self.goes_live(later, earlier)
        yield "Live: CBOW", self.goes_live(train(corpus, architecture="cbow"), live)
        yield "Live: subwords", self.goes_live(train(corpus, subwords=True), live)
        recent = first(self.lines[::-1], size / 100)
        yield "Live: continued on a hundredth", self.goes_live(train(recent, continue_from=earlier.ref), earlier)
        yield "Live: over a trial", self.goes_live(base, train([["a", "trial", "of", "five", "words"]], dim=3)[0])
        yield "Live: over a shuffled version", self.goes_live(base, junk[0])
        yield "Live: over an untrained version", self.goes_live(base, untrained[0])
        for name in self.names:
            shutil.rmtree(Store().folder(name))
