"""Ten minutes of everything at once, on one server."""

import itertools
import random
import time

import numpy as np

from benchmarks.trials import TEXT, repeating, run_trial
from tests.harness.clients import send
from tests.harness.processes import Server
from tests.support import LOG, as_log, browsing, shelves

SECONDS = 600


def soak(bench):
    bench.section("Soak", ["Result"])
    run_trial(bench, _soak)


def _soak(folder):
    """Ten minutes of queries, bad requests, uploads, jobs, promotions and catalogue changes"""
    rng, log, turns = random.Random(0), as_log(browsing()), itertools.count()
    with Server(folder, body_timeout=2) as server:
        server.put("/models/shop/items", content=shelves()).raise_for_status()
        assert (
            server.train(text=TEXT, epochs=2)["live"]
            and server.train(model="shop", text=log, feature_columns=["title"], **LOG)["live"]
        )

        def query():
            basket = {"model": "shop", "items": ["a1i1", f"new{rng.randrange(50)}"], "fields": ["title"]}
            server.post(
                "/recommend", json=basket | {"where": {"price": {"$lt": rng.randrange(1000)}}}
            ).raise_for_status()
            server.get(f"/neighbors/w{rng.randrange(300)}").raise_for_status()
            time.sleep(0.02)
            return 2

        def ask_badly():
            assert server.get("/vector/nothing").status_code == 404
            assert server.post("/evaluate", json={"pairs": [1] * 100_000}).is_client_error
            assert server.put("/models/shop/items", content=b"\0").is_client_error
            with (
                send(server, "PUT", "/corpora/cut", b"a", declared=99),
                send(server, "GET", "/compare?old=default&new=shop"),
            ):
                time.sleep(rng.choice([0.01, 2.5]))

        def retrain():
            server.put("/corpora/text", content=TEXT).raise_for_status()
            asked = (
                {"corpus": "text", "epochs": 2}
                if next(turns) % 2
                else {"model": "shop", "text": log, "feature_columns": ["title"], **LOG}
            )
            job = server.submit(**asked, seed=rng.randrange(999), promote="always")
            server.get(f"/train/{job}/events")
            name, number = server.finish(job)["model"].split("@")
            for version in (int(number) - 1, int(number)):
                server.put(f"/models/{name}/aliases/live", json={"version": version}).raise_for_status()
                server.get(f"/models/{name}/export").raise_for_status()
            server.delete(f"/models/{name}@{int(number) - 1}").raise_for_status()
            time.sleep(2)

        def change_items():
            item = {f"new{rng.randrange(50)}": rng.choice([None, {"title": f"kind{rng.randrange(20)}", "price": 1}])}
            server.patch("/models/shop/items", json={"items": item}).raise_for_status()
            if rng.random() < 0.01:
                server.put("/models/shop/items", content=shelves()).raise_for_status()
            time.sleep(0.05)

        samples, process, end = [], server.process, time.monotonic() + SECONDS
        with repeating(query, query, ask_badly, retrain, change_items) as results:
            while time.monotonic() < end:
                samples.append((process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()))
                time.sleep(1)
        assert "request failed" not in server.log.read_text()
    _, early, _, _, late = (np.median(part, 0) for part in np.array_split(samples, 5))
    assert (late <= early * 1.1 + [10, 4, 4]).all(), (early, late)
    grown = "{:.0f} to {:.0f} MB, {:.0f} to {:.0f} threads, {:.0f} to {:.0f} open files".format(
        *np.ravel([early, late], "F")
    )
    return f"{sum(filter(None, results)):,} queries and {next(turns)} jobs, none failed; from its second fifth to its last, {grown}"
