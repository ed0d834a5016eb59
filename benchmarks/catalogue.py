"""The catalogue: what item features gain on real logs, and what loading, filtering and changing it cost."""

import itertools
import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from urllib.parse import quote, urlencode

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import wordkin
from benchmarks.logs import COLUMNS, split, write_log
from benchmarks.measure import duration, in_turns, timed, wordkin_command
from benchmarks.serving import load, own_server
from benchmarks.vectors import grown_model, some_words

SEEDS = (1, 2, 3)
SHARES = {"50%": 5000, "1%": 100, "0.01%": 1}  # the price under which so many items lie


def _train(bench, name, log, seed, columns):
    model = f"{name}-{time.time_ns()}"
    wordkin.set_items(bench.data / "logs" / name / "items.csv.xz", "item", model)
    path = write_log(bench.work / "log.csv", log)
    return wordkin.train(path, model, progress=False, seed=seed, feature_columns=columns, **COLUMNS)


def _scores(model, cases):
    found = model.evaluate(sessions=[case for case in cases if len(case) > 1], last_only=True, repeats=True)["results"][
        0
    ]
    return found["hit_rate"], found["baselines"]["counts"]["hit_rate"]


def features(bench):
    bench.section("Item features: hit rate at 10", ("With features", "Without", "Counts"))

    def row(what, runs):
        """`runs` is [seeds, with features and without, the model and the counts]."""
        means = np.mean(runs, 0)
        bench.plain(what, *(f"{rate:.3f}" for rate in (means[0, 0], *means[1])))

    log, cases = split(bench, "amazon_beauty")
    row(
        "Amazon Beauty",
        [
            [_scores(_train(bench, "amazon_beauty", log, seed, columns), cases) for columns in (["attributes"], [])]
            for seed in SEEDS
        ],
    )
    (log, cases), rows = split(bench, "online_retail"), {}
    items = sorted({item for session in log for item in session})
    for seed in SEEDS:
        hidden = set(np.random.default_rng(seed).choice(items, len(items) // 10, replace=False).tolist())
        shown = [[item for item in session if item not in hidden] for session in log]
        models = [_train(bench, "online_retail", shown, seed, columns) for columns in (["title"], [])]
        stripped = [[*(item for item in case[:-1] if item not in hidden), case[-1]] for case in cases]
        for how, asked in (("", cases), (", none in the session so far", stripped)):
            for what, is_hidden in (("the hidden tenth", True), ("the rest", False)):
                chosen = [case for case in asked if (case[-1] in hidden) == is_hidden]
                rows.setdefault(f"Online Retail, {what}{how}", []).append([_scores(model, chosen) for model in models])
    for what, runs in rows.items():
        row(what, runs)


def _catalogue(model):
    rng, size, words = np.random.default_rng(1), len(model), np.array(some_words(model, 20_000))
    return pa.table(
        {
            "sku": pa.array(model.keys).take(rng.permutation(size)),
            "title": [" ".join(title) for title in words[rng.integers(len(words), size=(size, 4))].tolist()],
            "brand": words[rng.integers(1000, size=size)],
            "price": rng.integers(1_000_000, size=size) / 100,
            "in_stock": rng.random(size) < 0.5,
        }
    )


def filters(bench):
    model = grown_model(bench, "shop", rows=1_000_000, dim=100)
    table, words = _catalogue(model), some_words(model, 2000)
    bench.section("Loading a million items, whole process")
    for suffix, write in (("csv", pyarrow.csv.write_csv), ("parquet", pyarrow.parquet.write_table)):
        write(table, path := bench.work / f"items.{suffix}")
        script = f"import duckdb; duckdb.sql(\"CREATE TABLE items AS FROM '{path}'\")"
        pairs = [
            (wordkin_command("items", path, "--model", "shop").seconds, timed(sys.executable, "-c", script).seconds)
            for _ in range(5)
        ]
        ours, theirs = np.median(pairs, 0)
        bench.row(f"From {suffix}", ours, "DuckDB, into memory", theirs)

    bench.section("Neighbours among a million items of dim 100", ("No filter", "A filter seen before", "A new filter"))
    turns = itertools.count(1)

    def with_new_filter(price, word):
        return model.neighbors(word, where={"price": {"$lt": price + next(turns) * 1e-9}})

    for share, price in SHARES.items():
        seen = partial(model.neighbors, where={"price": {"$lt": price}})
        times = in_turns([model.neighbors, seen, partial(with_new_filter, price)], words)
        bench.plain(
            f"{share} pass", duration(times[0]), *(f"{duration(one)}: {one / times[0]:.1f}x" for one in times[1:])
        )

    bench.section("Filtered queries with titles, over HTTP", ("Queries a second", "p99", "Changes a second"))
    asked = urlencode({"where": json.dumps({"in_stock": True}), "fields": "title"})
    requests = [(f"/neighbors/{quote(word)}?{asked}", None) for word in words]
    with own_server(bench, "shop") as server:
        period, p99 = load(bench, server, requests, seconds=10)
        bench.plain("With no changes", f"{1 / period:,.0f}", duration(p99), "0")
        with _changing_stock(server, words) as done:
            began = time.monotonic()
            period, p99 = load(bench, server, requests, seconds=10)
            rate = len(done) / (time.monotonic() - began)
        bench.plain("While stock changes", f"{1 / period:,.0f}", duration(p99), f"{rate:.0f}")


@contextmanager
def _changing_stock(server, keys, clients=20, rate=100):
    """Gives a list that grows by one for each change. A change that fails raises at the end."""
    done, stop = [], threading.Event()

    def change(client):
        began = time.monotonic() + client / rate
        for turn in itertools.count():
            if stop.wait(max(0, began + turn * clients / rate - time.monotonic())):
                return
            item = {keys[(turn * clients + client) % len(keys)]: {"in_stock": bool(turn % 2)}}
            done.append(server.patch("/models/shop/items", json={"items": item}).raise_for_status())

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(change, client) for client in range(clients)]
        try:
            yield done
        finally:
            stop.set()
    for client in running:
        client.result()
