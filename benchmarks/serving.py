"""The server under load, over loopback. It needs `wrk`."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.features import FEATURES
from benchmarks.measure import once, timed
from benchmarks.vectors import SIZES, some_words, stored
from tests.harness.processes import Server


def own_server(bench, name, *flags):
    return Server(bench.work, "--no-trainer", "--default-model", name, *flags)


def peer_server(bench, path):
    command = sys.executable, "-m", "uvicorn", "benchmarks.peers.gensim_server:app", "--no-access-log"
    server = Server(bench.work, command=(*command, "--app-dir", str(Path(__file__).parents[1])), peer_file=path)
    server.env["OPENBLAS_NUM_THREADS"] = "1"  # its fastest: requests already run on threads, which BLAS's would fight
    return server


def load(bench, server, requests, seconds=3):
    """Seconds a request and the 99th percentile, from up to 32 connections: as many as get twenty answers each."""
    path, body = requests[0]

    def ask():
        (server.post(path, json=body) if body else server.get(path)).raise_for_status()

    ask()
    if (alone := once(ask)) > seconds / 20:
        return alone, alone
    (bench.work / "requests.txt").write_text(
        "".join(f"{path} {json.dumps(body) if body else ''}\n" for path, body in requests)
    )
    script = "--script", Path(__file__).with_name("load.lua"), server.url, "--", bench.work / "requests.txt"
    connections = min(32, int(seconds / 20 / alone))
    period, p99, failures = timed("wrk", "-t1", f"-c{connections}", f"-d{seconds}", *script).output.split()[-3:]
    if int(failures):
        raise RuntimeError(f"{failures} requests failed")
    while server.process.cpu_percent(0.2) > 20:  # the server goes on with requests that wrk has given up
        pass
    return float(period), float(p99)


def for_neighbours(model):
    return [FEATURES["Neighbours"].request([word]) for word in some_words(model, 10_000)]


def http(bench):
    bench.section(f"The server, {SIZES['large']}")
    model, totals = stored(bench, "large")[0], []
    for workers in (1, 4):
        with own_server(bench, "large", "--workers", workers) as server:
            while server.log.read_text().count('"listening"') < workers:
                time.sleep(0.1)
            load(bench, server, for_neighbours(model))
            totals.append(sum(process.memory_full_info().pss for process in (server.process, *server.family())) / 1e6)
            if workers == 1:
                bench.row("Slowest `/health` during a batch of 2,000", _slowest_health(server, model))
    bench.row("PSS of each further worker, of four", f"{(totals[1] - totals[0]) / 3:.0f} MB")


def _slowest_health(server, model):
    with ThreadPoolExecutor(1) as background:
        batch, waits = background.submit(server.post, "/neighbors", json={"words": some_words(model, 2000)}), []
        while not batch.done():
            waits.append(once(lambda: server.get("/health")))
            time.sleep(0.005)
    batch.result().raise_for_status()
    return max(waits)
