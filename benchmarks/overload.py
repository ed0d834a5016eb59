"""What small queries suffer while the server is asked for too much, and what a large store and a run's memory cost."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

from benchmarks.logs import COLUMNS, made_up_log
from benchmarks.measure import duration, once, wordkin_command
from benchmarks.serving import own_server
from benchmarks.trainers import flags, ours
from benchmarks.training import click_log
from benchmarks.vectors import grown_model, some_words, stored
from tests.harness.clients import held_open
from tests.harness.postgres import Postgres
from tests.harness.processes import WORDKIN, Server, wait_for
from tests.support import COMPASS, SENTENCE, plant
from wordkin.system.cores import cores


def _p99(ask, seconds=3):
    waits, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        waits.append(once(lambda: ask().raise_for_status()))
        time.sleep(0.002)
    return float(np.quantile(waits, 0.99))


def _settle(server):
    return once(lambda: list(iter(lambda: server.process.cpu_percent(0.1) < 15, True)))


def overload(bench):
    bench.section("Small queries under overload", ("p99", "Against idle", "Notes"))
    stored(bench, "small")
    words = some_words(grown_model(bench, "shop", rows=1_000_000, dim=100), 10_000)
    questions = {"files": {"questions": (bench.data / "eval/questions-words.txt").read_text()}}
    with own_server(bench, "small") as server:

        def small():
            return server.get("/neighbors/king")

        def three():
            return server.post("/neighbors", json={"words": words[:3], "model": "shop"})

        def under(what, ask, idle, count, *request, **options):
            with held_open(server, count, *request, **options):
                time.sleep(0.5)
                p99 = _p99(ask)
            bench.plain(what, duration(p99), f"{p99 / idle:.1f}x", f"idle {duration(_settle(server))} after they go")

        idle = np.median([_p99(small) for _ in range(3)])
        bench.plain("Idle", duration(idle), "", "")
        under("While another model loads", small, idle, 1, "GET", "/vector/king?model=shop")
        under("200 stalled uploads", small, idle, 200, "PUT", "/corpora/stalled", b"a", declared=10**6)
        under("200 comparisons", small, idle, 200, "GET", "/compare?old=shop&new=small")
        under("200 evaluations", small, idle, 200, "POST", "/evaluate", questions)
        batch = {"words": words, "model": "shop"}
        under(
            "Three words of a million, behind 20 batches of 10,000", three, _p99(three), 20, "POST", "/neighbors", batch
        )

        bench.section("Other requests", ("Time", "Notes"))
        unknown = {"words": [f"zq{word}" for word in words[:100]], "model": "shop"}
        bench.plain(
            "100 unknown words, of a million",
            duration(min(once(lambda: server.post("/vectors", json=unknown)) for _ in range(2))),
            "",
        )
        with held_open(server, 60, "POST", "/neighbors", batch):
            time.sleep(1)
            bench.plain(
                "From SIGTERM to its end, with 60 such batches",
                duration(once(lambda: server.process.terminate() or server.process.wait())),
                "",
            )
    _bad_bodies(bench)
    _frozen_database(bench)
    _many_versions(bench)
    _sharing_with_a_job(bench)


def _sharing_with_a_job(bench):
    bench.section("A job beside other work", ("Time", "Notes"))
    shutil.rmtree(folder := bench.work / "sharing", ignore_errors=True)
    plant(folder / "models", COMPASS)
    with Server(folder) as server:

        def small():
            return server.get("/neighbors/big")

        server.train(model="sentence", text=SENTENCE)  # so that the worker is up and the kernels are compiled
        with ExitStack() as spinning:
            for _ in range(2 * cores()):
                spinner = spinning.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
                spinning.callback(spinner.kill)
            seconds = once(lambda: server.train(model="sentence", text=SENTENCE))
        bench.plain("A job on one sentence, with two busy programs a core", duration(seconds), "")

        idle = np.median([_p99(small) for _ in range(3)])
        corpus = shutil.copy(bench.corpus("wiki17m"), folder / "corpora")
        job = server.submit(model="busy", corpus=os.path.basename(corpus), epochs=100)
        server.until(job, lambda now: (now["progress"] or {}).get("epoch"))
        busy = np.median([_p99(small) for _ in range(3)])
        bench.plain("p99 of small queries while a job trains", duration(busy), f"{busy / idle:.1f}x idle")


def _refused(response):
    assert response.is_client_error


def _bad_bodies(bench):
    for what, path, body in (
        ("4 MB of numbers for `pairs`", "/evaluate", {"pairs": [1] * 1_333_000}),
        ("32 MB of lists for `vectors`", "/neighbors", {"vectors": [[]] * 7_900_000}),
        ("32 MB of nulls for `allow`", "/neighbors", {"allow": [None] * 5_300_000}),
        ("32 MB of analogies", "/evaluate", {"analogies": [["athens", "greece", "baghdad", "iraq"]] * 780_000}),
    ):
        with own_server(bench, "small") as server:
            content, status = json.dumps(body), f"/proc/{server.process.pid}/status"
            before = server.process.memory_info().rss
            seconds = once(lambda: _refused(server.post(path, content=content)))  # noqa: B023
            with open(status) as file:
                grown = 1024 * int(re.search(r"VmHWM:\s+(\d+)", file.read())[1]) - before
            bench.plain(f"Refusing {what}", duration(seconds), f"{grown / len(content):.1f}x its size in memory")


def _frozen_database(bench):
    shutil.rmtree(folder := bench.work / "frozen", ignore_errors=True)
    plant(folder / "models", COMPASS)
    with Postgres() as database, Server(folder, "--no-trainer", database_url=database.url) as server:
        jobs = [server.submit(text="a b") for _ in range(50)]
        with ExitStack() as streams:
            for job in jobs:
                streams.enter_context(held_open(server, 10, "GET", f"/train/{job}/events"))
            time.sleep(3)
            bench.plain("500 idle event streams, of 50 jobs", "", f"{server.process.cpu_percent(5):.0f}% of a core")
        with database.frozen(), ThreadPoolExecutor(100) as clients:
            answers = list(clients.map(server.get, ["/metrics", "/train"] * 100))
        assert {answer.status_code for answer in answers[1::2]} == {503}
        wait_for(lambda: server.get("/train").is_success, 30)
    slowest = max(answer.elapsed.total_seconds() for answer in answers)
    bench.plain(
        "The slowest of 200 job requests and scrapes, with PostgreSQL frozen",
        duration(slowest),
        "It recovers by itself",
    )


def _many_versions(bench):
    shutil.rmtree(folder := bench.work / "many", ignore_errors=True)
    plant(folder / "models", COMPASS)
    for number in range(2, 2001):
        shutil.copytree(folder / "models/default/1", folder / f"models/default/{number}")
    with Server(folder, "--no-trainer") as server:
        listing = server.get("/models")
    bench.plain(
        "`/models`, of 2,000 versions",
        duration(listing.elapsed.total_seconds()),
        f"{len(listing.content) / 1e3:.0f} kB",
    )
    bench.plain(
        "Pruning them", duration(wordkin_command("models", "prune", "--yes", "--models", folder / "models").seconds), ""
    )


def memory(bench):
    bench.section("The estimate of a run's memory", ("Estimate", "Peak", "Error"))
    wiki, log = bench.corpus("wiki17m"), made_up_log(bench, 3_000_000, items=300_000)
    for what, corpus, options in (
        ("wiki17m, `dim` 300", wiki, {"dim": 300}),
        ("wiki17m, subwords", wiki, {"subwords": True}),
        ("kowiki, `min_count` 1", bench.corpus("kowiki"), {"min_count": 1}),
        ("Clicks over a million ids", click_log(bench, 1_000_000, 400_000), {"min_count": 1}),
        ("A session model of 300,000 items", log, COLUMNS),
        ("Skip-gram on that log", log, COLUMNS | {"architecture": "skipgram"}),
    ):
        command = [*WORDKIN, "train", corpus, *map(str, flags(options))]
        refusal = subprocess.run(command, env=os.environ | {"WORDKIN_MAX_MEMORY": "1"}, capture_output=True, text=True)
        amount, unit = re.search(r"needs about ([\d.]+) (.)B", refusal.stderr).groups()
        estimate, peak = float(amount) * (1000 if unit == "G" else 1), ours(corpus, options, epochs=2).megabytes
        bench.plain(what, f"{estimate:,.0f} MB", f"{peak:,.0f} MB", f"{estimate / peak - 1:+.0%}")
