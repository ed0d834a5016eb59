"""The server under load, over loopback. It needs `wrk`."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.measure import duration, each, timed
from benchmarks.processes import Server
from benchmarks.trainers import fresh
from benchmarks.vectors import SIZES, some_words, stored

_PEER = (
    sys.executable,
    "-m",
    "uvicorn",
    "gensim_server:app",
    "--no-access-log",
    "--app-dir",
    str(Path(__file__).with_name("peers")),
)


def load(bench, server, model, route, seconds=4):
    """Seconds a request, and the 99th percentile of latency, from 32 connections."""
    (bench.work / "words.txt").write_text("\n".join(some_words(model, 30_000)))
    script = "--script", Path(__file__).with_name("load.lua"), server.url, "--", bench.work / "words.txt", route
    period, p99, failures = timed("wrk", "-t1", "-c32", f"-d{seconds}", "--timeout", 30, *script).output.split()[-3:]
    if int(failures):
        raise RuntimeError(f"{failures} requests failed")
    return float(period), float(p99)


def _peer(bench, path):
    server = Server(bench.work, command=_PEER, peer_file=path)
    server.env["OPENBLAS_NUM_THREADS"] = "1"  # its fastest: requests already run on threads, which BLAS's would fight
    return server


def http(bench):
    bench.section("HTTP: time a request at 32 connections, one worker")
    for name, routes in {"small": {"neighbors": 5, "analogy": 5, "vector": 2}, "large": {"neighbors": 5}}.items():
        model, path = stored(bench, name)
        with (
            Server(bench.work, "--no-trainer", "--default-model", name) as ours,
            _peer(bench, path) as theirs,
        ):
            for route, target in routes.items():
                (own, own_p99), (other, other_p99) = (load(bench, server, model, route) for server in (ours, theirs))
                note = f"{1 / own:,.0f} a second against {1 / other:,.0f}; p99 {duration(own_p99)} against {duration(other_p99)}"
                bench.row(f"`/{route}`, {SIZES[name]}", own, "gensim + FastAPI", other, target, note)
            (_other_routes if name == "small" else _health_during_a_batch)(bench, ours, model)
    _workers(bench)


def _other_routes(bench, server, model):
    words = some_words(model, 1000)
    exported = server.get("/models/small/export").content
    for what, ask in {
        "`/context`": lambda: server.get(f"/context/{words[0]}"),
        "`/neighbors`, a batch of 1,000": lambda: server.post("/neighbors", json={"words": words}),
        "`/vectors`, a batch of 1,000": lambda: server.post("/vectors", json={"words": words}),
        "`/v1/embeddings`, 100 texts of 50 words": lambda: server.post(
            "/v1/embeddings", json={"input": [" ".join(words[at : at + 50]) for at in range(100)]}
        ),
        "Export, binary": lambda: server.get("/models/small/export"),
        "Import, binary": lambda: server.post(f"/models/{fresh()}/import", content=exported),
    }.items():
        bench.row(f"{what}, one client", each(lambda ask: ask().raise_for_status(), [ask]))


def _health_during_a_batch(bench, server, model):
    with ThreadPoolExecutor(1) as background:
        batch, waits = background.submit(server.post, "/neighbors", json={"words": some_words(model, 2000)}), []
        while not batch.done():
            began = time.perf_counter()
            server.get("/health")
            waits.append(time.perf_counter() - began)
            time.sleep(0.005)
    batch.result().raise_for_status()
    bench.row(f"Slowest `/health` during a batch of 2,000, {SIZES['large']}", max(waits))


def _workers(bench):
    model, totals = stored(bench, "large")[0], []
    for workers in (1, 4):
        with Server(bench.work, "--no-trainer", "--default-model", "large", "--workers", workers) as server:
            while server.log.read_text().count('"listening"') < workers:
                time.sleep(0.1)
            load(bench, server, model, "neighbors", 3)
            totals.append(sum(process.memory_full_info().pss for process in (server.process, *server.family())) / 1e6)
    bench.row(
        f"PSS of each further worker, of four, {SIZES['large']}",
        f"{(totals[1] - totals[0]) / 3:.0f} MB",
        target="200 MB",
    )
