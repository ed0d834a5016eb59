"""Training, from text to a published version."""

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
    flags,
    fresh,
    gensim,
    median_seconds,
    ours,
    quality,
)
from tests.harness.processes import Server

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2"}


def versus(bench, what, runs, name, theirs):
    note = f"{quality(bench, *runs)} against {quality(bench, *theirs)}"
    bench.row(what, median_seconds(runs), name, median_seconds(theirs), note)


def headline(bench):
    bench.section("Skip-gram on wiki17m")
    corpus = bench.corpus("wiki17m")
    compile_for(bench)
    runs, theirs = [], []
    for seed in (1, 2, 3):
        runs.append(ours(corpus, seed=seed))
        theirs += [gensim(bench, corpus, seed)] if seed <= bench.peer_seeds else []
    versus(bench, "Skip-gram", runs, "gensim", theirs)
    if bench.executable:
        versus(bench, "Skip-gram", runs, Path(bench.executable).name, [executable(bench, corpus)])
    compile_for(bench, env=AVX2)
    versus(bench, "Skip-gram, with Wordkin on AVX2 alone", [ours(corpus, env=AVX2)], "gensim", theirs)
    bench.row("Each seed", ", ".join(f"{run.seconds:.1f} s" for run in runs))
    bench.row(
        "Peak memory",
        f"{max(run.megabytes for run in runs):.0f} MB",
        note=f"gensim {theirs[0].megabytes:.0f} MB",
    )
    versus(bench, "No options at all", [ours(corpus, {})], "gensim", theirs)
    quick = {"architecture": "cbow", "dim": 112, "negatives": 15, "sample": 3e-5, "epochs": 4, "learning_rate": 0.06}
    compile_for(bench, **quick)
    versus(
        bench,
        f"To gensim's scores: `{' '.join(map(str, flags(quick)))}`",
        [ours(corpus, seed=seed, **quick) for seed in (1, 2, 3)],
        "gensim",
        theirs,
    )


def models(bench):
    bench.section("Other models on wiki17m")
    corpus, cbow = bench.corpus("wiki17m"), {"architecture": "cbow", "learning_rate": 0.075}
    compile_for(bench, subwords=True)
    versus(bench, "CBOW, at rate 0.075", [ours(corpus, **cbow)], "gensim", [gensim(bench, corpus, **cbow)])
    subwords = ours(corpus, subwords=True, noise_exponent=0.5)
    versus(bench, "Subwords, with fastText's noise exponent", [subwords], "fastText", [fasttext(bench, corpus)])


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

    def against_peers(what, corpus, changes, score=quality, env=None, own=None):
        compile_for(bench, env, **changes)
        run, theirs = ours(corpus, env=env, **changes, **own or {}), gensim(bench, corpus, **changes)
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
    against_peers("Wordkin on AVX2 alone", wiki, {}, env=AVX2)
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
