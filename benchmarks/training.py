"""Training, from text to a published version."""

import random
import re
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

import wordkin
from benchmarks.measure import once, peer
from benchmarks.trainers import (
    SETTINGS,
    analogies,
    compile_for,
    executable,
    fasttext,
    first_million,
    fresh,
    gensim,
    median_seconds,
    ours,
    quality,
)
from tests.harness.processes import Server
from wordkin.system.simd import cpu_has

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2"}


def versus(bench, what, runs, name, theirs):
    note = f"{quality(bench, *runs)} against {quality(bench, *theirs)}"
    if len(runs) == len(theirs) > 1:
        ratios = [peer_run.seconds / run.seconds for run, peer_run in zip(runs, theirs, strict=True)]
        note += f"; {len(ratios)} pairs, from {min(ratios):.1f}x to {max(ratios):.1f}x"
    bench.row(what, median_seconds(runs), name, median_seconds(theirs), note)


def in_rounds(rounds, **trainers):
    """Each trainer's runs. They take turns, with a seed for each round, so that all meet the same noise."""
    runs = {name: [] for name in trainers}
    for seed in range(1, rounds + 1):
        for name, train in trainers.items():
            runs[name].append(train(seed=seed))
    return runs


def _on_avx2(bench, train):
    """On a CPU that has no more than AVX2, this would only repeat the usual row."""
    if not cpu_has("avx512f"):
        return {}
    compile_for(bench, env=AVX2)
    return {"avx2": partial(train, env=AVX2)}


def _further_peer(bench, corpus):
    """word2vec.c's flags have no seed."""
    return {Path(bench.executable).name: lambda seed: executable(bench, corpus)} if bench.executable else {}


def headline(bench):
    bench.section("Skip-gram on wiki17m")
    corpus = bench.corpus("wiki17m")
    compile_for(bench)
    peers = {"gensim": partial(gensim, bench, corpus), **_further_peer(bench, corpus)}
    usual = partial(ours, corpus)
    runs = in_rounds(bench.rounds, **_on_avx2(bench, usual), no_options=partial(ours, corpus, {}), usual=usual, **peers)
    for name in peers:
        versus(bench, "Skip-gram", runs["usual"], name, runs[name])
    if "avx2" in runs:
        versus(bench, "Skip-gram, with Wordkin on AVX2 alone", runs["avx2"], "gensim", runs["gensim"])
    versus(bench, "No options at all", runs["no_options"], "gensim", runs["gensim"])
    whole = (
        f"{np.mean([100 * analogies(bench, run.model, None)['accuracy'] for run in runs[name]]):.1f}"
        for name in ("no_options", "usual", "gensim")
    )
    bench.row("Analogies over the whole vocabulary", "", note="{} with no options; {} against {}".format(*whole))
    peaks = (max(run.megabytes for run in runs[name]) for name in ("usual", "gensim"))
    bench.row("Peak memory", f"{next(peaks):.0f} MB", note=f"gensim {next(peaks):.0f} MB")


def sentences(bench):
    bench.section("Skip-gram on wiki-raw, with one sentence a line")
    corpus = bench.work / "sentences.txt"
    corpus.write_text(re.sub(r"(?<=[.!?]) +(?=[A-Z])", "\n", bench.corpus("wiki-raw").read_text("utf-8")), "utf-8")
    compile_for(bench)
    peers = {"gensim": partial(gensim, bench, corpus), **_further_peer(bench, corpus)}
    as_typed = partial(ours, corpus, tokenizer="whitespace")
    runs = in_rounds(
        bench.rounds, **_on_avx2(bench, as_typed), tokenized=partial(ours, corpus), as_typed=as_typed, **peers
    )
    for name in peers:
        versus(bench, "Sentences, split at spaces", runs["as_typed"], name, runs[name])
    if "avx2" in runs:
        versus(bench, "Sentences, with Wordkin on AVX2 alone", runs["avx2"], "gensim", runs["gensim"])
    versus(bench, "Sentences, which only Wordkin tokenizes", runs["tokenized"], "gensim", runs["gensim"])


def _beside_gensim(bench, what, corpus, rounds, **options):
    compile_for(bench, **options)
    runs = in_rounds(rounds, ours=partial(ours, corpus, **options), gensim=partial(gensim, bench, corpus, **options))
    versus(bench, what, runs["ours"], "gensim", runs["gensim"])


def cbow(bench):
    bench.section("CBOW on wiki17m")
    _beside_gensim(
        bench, "CBOW, at rate 0.075", bench.corpus("wiki17m"), bench.rounds, architecture="cbow", learning_rate=0.075
    )


def dims(bench):
    bench.section("Long rows on wiki17m")
    for dim in (300, 1000):
        _beside_gensim(bench, f"`dim` {dim}", bench.corpus("wiki17m"), bench.rounds, dim=dim)


def subwords(bench):
    bench.section("Subwords on 4 million tokens")
    corpus = first_million(bench, tokens=4_000_000)
    compile_for(bench, subwords=True)
    runs = in_rounds(
        bench.rounds,
        ours=partial(ours, corpus, subwords=True, noise_exponent=0.5),
        fasttext=lambda seed: fasttext(bench, corpus),  # whose Python package takes no seed
    )
    versus(bench, "Subwords, with fastText's noise exponent", runs["ours"], "fastText", runs["fasttext"])


def corners(bench):
    """A setting at which analogies are known to be hard, and others drawn from those that people use."""
    bench.section("Other settings, on 4 million tokens")
    corpus, rng = first_million(bench, tokens=4_000_000), random.Random(0)
    known = {"dim": 177, "window": 9, "negatives": 3, "sample": 1e-3, "epochs": 3, "learning_rate": 0.025}
    choices = {
        "architecture": ("skipgram", "cbow"),
        "dim": (50, 64, 128, 200),
        "window": (2, 3, 5, 8, 10),
        "negatives": (2, 5, 10, 15),
        "sample": (1e-5, 1e-4, 1e-3),
        "epochs": (1, 3, 5),
        "learning_rate": (0.01, 0.025, 0.05),
    }
    drawn = [{name: rng.choice(values) for name, values in choices.items()} for _ in range(8)]
    for options, rounds in [(known, bench.rounds), *((options, 1) for options in drawn)]:
        _beside_gensim(bench, ", ".join(map(str, options.values())), corpus, rounds, **options)


def hierarchical(bench):
    bench.section("The hierarchical softmax on wiki17m")
    corpus, options = bench.corpus("wiki17m"), {"objective": "hierarchical", "learning_rate": 0.025}
    compile_for(bench, **options)
    runs = [ours(corpus, seed=seed, **options) for seed in (1, 2)]
    versus(bench, "Hierarchical, at rate 0.025", runs, "gensim", [gensim(bench, corpus, **options)])


def positions(bench):
    bench.section("Positional skip-gram on wiki17m")
    compile_for(bench)
    plain, positional = (ours(bench.corpus("wiki17m"), **changes) for changes in ({}, {"positional": True}))

    def syntactic(run):
        parts = [part for part in analogies(bench, run.model)["sections"] if part["name"].startswith("gram")]
        return 100 * sum(part["correct"] for part in parts) / sum(part["covered"] for part in parts)

    note = f"{positional.seconds / plain.seconds:.1f}x plain skip-gram's time; syntactic analogies"
    bench.row(
        "Positional",
        positional.seconds,
        note=f"{note} {syntactic(positional):.1f} against {syntactic(plain):.1f}",
    )


def phrases(bench):
    bench.section("Phrases")
    raw = bench.corpus("wiki-raw")
    peer("wordkin_phrases", raw)  # compiles
    found, theirs = peer("wordkin_phrases", raw), peer("gensim_phrases", raw)
    note = f"{int(found.output):,} phrases against {int(theirs.output):,}"
    bench.row("Find and apply phrases, wiki-raw", found.seconds, "gensim", theirs.seconds, note)


def korean(bench):
    bench.section("Korean")
    for tokenizer in ("whitespace", "korean"):
        run = ours(bench.corpus("kowiki"), {}, tokenizer=tokenizer)
        bench.row(f"kowiki, `{tokenizer}`, no other options", run.seconds, note=korean_quality(bench, run))


def korean_quality(bench, run):
    (rated,) = run.model.evaluate(bench.data / "eval/WS353_korean.csv")["results"]
    return f"rho {rated['spearman']:.3f} on {rated['coverage']:.0%} of the pairs"


def click_log(bench, items=1_000_000, sessions=600_000):
    """Sessions of five within groups of 20 items, whose popularity falls off slowly."""
    rng, path = np.random.default_rng(0), bench.work / "clicks.txt"
    groups = (items // 20 * rng.random((sessions, 1)) ** 1.5).astype(int)
    np.savetxt(path, groups * 20 + rng.integers(20, size=(sessions, 5)), "%d")
    return path


def click_quality(bench, run):
    words = [word for word, _ in run.model.words(limit=1000) if word.isdigit()]
    found = zip(words, run.model.neighbors_batch(words), strict=True)
    return f"{np.mean([hit.word.isdigit() and int(hit.word) // 20 == int(word) // 20 for word, hits in found for hit in hits]):.0%} in group"


def untuned(bench):
    bench.section("Other settings and corpora, on a million tokens")
    wiki = first_million(bench)

    def against_peers(what, corpus, changes, score=quality, own=None):
        compile_for(bench, **changes)
        run, theirs = ours(corpus, **changes, **own or {}), gensim(bench, corpus, **changes)
        note = f"{score(bench, run)} against {score(bench, theirs)}"
        if bench.executable:
            note += f"; {executable(bench, corpus, **changes).seconds / run.seconds:.1f}x {Path(bench.executable).name}"
        bench.row(what, run.seconds, "gensim", theirs.seconds, note)

    for name, values in {
        "dim": (32, 300, 1000),
        "window": (2, 15),
        "negatives": (15,),
        "sample": (0,),
        "threads": (1,),
    }.items():
        for value in values:
            against_peers(f"`{name}` {value}", wiki, {name: value})
    against_peers("Raw English, which only Wordkin tokenizes", first_million(bench, "wiki-raw"), {})
    as_typed = {"tokenizer": "whitespace"}
    against_peers("Korean, by whitespace", first_million(bench, "kowiki"), {}, korean_quality, own=as_typed)
    against_peers("3M clicks over a million ids", click_log(bench), {"min_count": 1}, click_quality, own=as_typed)


def scale(bench):
    bench.section("Ten times the size")
    corpus, tenfold = bench.corpus("wiki17m"), bench.work / "tenfold.txt"
    tenfold.write_bytes(corpus.read_bytes() * 10)
    small, large = ours(corpus, epochs=1), ours(tenfold, epochs=1, min_count=50)
    tenfold.unlink()
    sizes = [[ours(click_log(bench, items, 400_000), min_count=1) for items in (100_000, 1_000_000)]]
    for what, (before, after) in zip(
        ("The corpus, one epoch", "The ids of a click log"), [(small, large), *sizes], strict=True
    ):
        note = f"{len(before.model):,} words and {before.megabytes:.0f} MB, then {len(after.model):,} and {after.megabytes:.0f} MB"
        bench.row(what, f"{after.seconds / before.seconds:.1f}x the time", note=note)


def interfaces(bench):
    bench.section("Training through each interface")
    compile_for(bench)
    with bench.corpus("wiki17m").open() as file:
        text = "".join(islice(file, 500))[:10_000]
    (bench.work / "corpora").mkdir(exist_ok=True)
    (small := bench.work / "corpora/small.txt").write_text(text)
    large = first_million(bench).replace(bench.work / "corpora/large.txt")
    with Server(bench.work) as server:
        server.train(model=fresh(), text=text)
        for label, corpus, options in [("10 KB, no options", small, {}), ("A million tokens", large, SETTINGS)]:
            over_http = once(partial(_train_and_ask, server, corpus.name, options))
            bench.row(f"{label}: HTTP, to the first answer", over_http)
            bench.row(f"{label}: command line", ours(corpus, options).seconds)
            bench.row(f"{label}: Python", once(partial(wordkin.train, corpus, fresh(), progress=False, **options)))
    first = ours(small, {}, {"NUMBA_CACHE_DIR": str(bench.work / fresh())})
    bench.row("10 KB, with nothing compiled", first.seconds)


def _train_and_ask(server, corpus, options):
    version = server.train(model=fresh(), corpus=corpus, **options)["model"]
    server.get("/neighbors/the", params={"model": version}).raise_for_status()
