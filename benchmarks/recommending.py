"""The session model on real logs: how often it is right, and what training and asking it cost."""

import lzma
from functools import partial
from urllib.parse import quote

import numpy as np

from benchmarks.logs import COLUMNS, made_up_log, split, write_log
from benchmarks.measure import in_turns, once, timed, wordkin_command
from benchmarks.serving import load, own_server
from benchmarks.trainers import gensim, median_seconds, ours

SEEDS = (1, 2, 3)
LOGS = {
    "diginetica": ("Diginetica", 20),
    "amazon_beauty": ("Amazon Beauty", 10),
    "online_retail": ("Online Retail", 10),
}
SASREC_EPOCHS = 2


def next_item(bench):
    columns = "Session model", "Counts", "Popularity", "Skip-gram", "`neighbors`", "Skip-gram's `neighbors`", "Training"
    bench.section("The next item: hit rate / MRR", columns)
    for name, (title, k) in LOGS.items():
        log, cases = split(bench, name)
        path = write_log(bench.work / "log.csv", log)
        runs = [ours(path, COLUMNS, seed=seed) for seed in SEEDS]
        skipgram = ours(path, COLUMNS, architecture="skipgram").model
        scores = [_scores(run.model, cases, k) for run in runs]
        bench.plain(
            f"{title}, at {k}",
            _mean(scores),
            *(_mean([score["baselines"][baseline] for score in scores]) for baseline in ("counts", "popular")),
            _mean([_scores(skipgram, cases, k)]),
            _mean([_by_neighbors(run.model, cases, k) for run in runs]),
            _mean([_by_neighbors(skipgram, cases, k)]),
            f"{median_seconds(runs):.1f} s",
        )


def _scores(model, cases, k):
    return model.evaluate(sessions=cases, k=k, last_only=True, repeats=True)["results"][0]


def _by_neighbors(model, cases, k):
    """The list is the neighbours of the last item so far."""
    known = sorted({case[-2] for case in cases if case[-2] in model})
    lists = {
        item: [hit.word for hit in hits] for item, hits in zip(known, model.neighbors_batch(known, k), strict=True)
    }
    ranks = np.array([lists[last].index(target) + 1 for *_, last, target in cases if target in lists.get(last, ())])
    return {"hit_rate": len(ranks) / len(cases), "mrr": (1 / ranks).sum() / len(cases)}


def _mean(scores):
    return " / ".join(f"{np.mean([score[name] for score in scores]):.3f}" for name in ("hit_rate", "mrr"))


def log_training(bench):
    bench.section("Training on Diginetica")
    log = split(bench, "diginetica")[0]
    path, text = write_log(bench.work / "log.csv", log), bench.work / "sessions.txt"
    text.write_text("\n".join(map(" ".join, log)))
    seconds = median_seconds([ours(path, COLUMNS, seed=seed) for seed in SEEDS])
    theirs = median_seconds([gensim(bench, text, seed, epochs=25, min_count=1) for seed in SEEDS])
    bench.row("Beside skip-gram at 25 epochs", seconds, "gensim", theirs)
    if bench.rectools:
        cases = bench.work / "cases.csv"
        cases.write_bytes(lzma.decompress((bench.data / "logs/diginetica/test_cases.csv.xz").read_bytes()))
        printed = timed(bench.rectools, "-m", "benchmarks.peers.sasrec_train", path, cases, SASREC_EPOCHS).output
        epoch, hit_rate = map(float, printed.split()[-2:])
        note = f"Its hit rate is then {hit_rate:.3f}"
        bench.row(f"Beside {SASREC_EPOCHS} epochs of SASRec", seconds, "RecTools", SASREC_EPOCHS * epoch, note)


def log_scale(bench):
    bench.section("A made-up log with times", ("Training", "Peak memory", "Items", "Epochs"))
    for events in (1_000_000, 10_000_000):
        run = ours(made_up_log(bench, events, items=events // 10), COLUMNS, time_column="time")
        cells = f"{run.seconds:.1f} s", f"{run.megabytes:,.0f} MB", f"{len(run.model):,}"
        bench.plain(f"{events:,} events", *cells, str(run.model.manifest["config"]["epochs"]))


def recommend(bench):
    bench.grid("Asking Diginetica's model")
    model = ours(write_log(bench.work / "log.csv", split(bench, "diginetica")[0]), COLUMNS).model
    name = model.ref.partition("@")[0]
    baskets = [case[-10:] for case in split(bench, "diginetica")[1] if len(case) >= 10][:2000]
    batches, table = [baskets[:1000], baskets[1000:]], bench.work / "top.parquet"
    with own_server(bench, name) as server:

        def row(what, python, command, requests):
            by_command = command and wordkin_command(*command, "--model", name).seconds
            bench.cells(what, "", python, [by_command], [load(bench, server, requests)[0]])

        lasts = [basket[-1] for basket in baskets if basket[-1] in model]
        asked = [(f"/neighbors/{quote(item)}", None) for item in lasts]
        row("Neighbours", in_turns([model.neighbors], lasts), ["neighbors", lasts[0]], asked)
        asked = [("/recommend", {"items": basket}) for basket in baskets]
        row("Recommend, after 10 items", in_turns([model.recommend], baskets), ["recommend", *baskets[0]], asked)
        asked = [("/recommend", {"sessions": batch}) for batch in batches]
        row("Recommend, for 1,000 sessions", in_turns([model.recommend_batch], batches), None, asked)
        python = [once(partial(model.export, table, "neighbors", k=20))]
        asked = [(f"/models/{name}/export?format=neighbors&k=20", None)]
        row("The table of 20 neighbours", python, ["export", table, "--format", "neighbors", "-k", 20], asked)
