"""Small queries go on, whatever else the server is asked. `benchmarks/overload.py` times the same cases."""

import asyncio
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import numpy as np
import pytest

from tests.harness.clients import held_open, send, status_of
from tests.harness.processes import Server, wait_for
from tests.support import COMPASS, named, plant
from wordkin.errors import Unavailable
from wordkin.evaluation import compare
from wordkin.store.registry import Store
from wordkin.system import cores, limits
from wordkin_app.api.factory import App
from wordkin_app.settings import Settings


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """`large` takes seconds to compare or to search in a large batch."""
    with Server(tmp_path_factory.mktemp("busy"), "--no-trainer", body_timeout=3) as server:
        plant(server.models, COMPASS)
        plant(server.models, named(np.random.default_rng(0).normal(size=(100_000, 100))), "large")
        yield server


def answered(connections):
    return select.select(connections, [], [], 0)[0]


def ask_small(server):
    assert server.get("/neighbors/east").status_code == 200 and server.get("/vector/eats").status_code == 404
    assert server.post("/neighbors", json={"words": ["w1", "w2", "w3"], "model": "large"}).status_code == 200
    assert server.put("/models/default/aliases/live", json={"version": 1}).status_code == 200


@pytest.mark.parametrize(("method", "path"), [("PUT", "/corpora/stalled"), ("POST", "/analogy")])
def test_stalled_bodies_hold_up_nothing_and_time_out(busy, method, path):
    ask_small(busy)
    with held_open(busy, 100, method, path, b"{", declared=1000) as stalled:
        ask_small(busy)
        assert len(answered(stalled)) < 100
        assert {status_of(connection) for connection in stalled} == ({408, 429} if method == "PUT" else {408})
    assert not list((busy.folder / "corpora").glob(".*"))


def test_exports_that_are_not_read_lose_their_places(busy):
    with ExitStack() as stack:
        stalled = [stack.enter_context(busy.http.stream("GET", "/models/large/export")) for _ in range(8)]
        wait_for(lambda: busy.get("/models/default/export").status_code == 200)  # there are eight places
        with pytest.raises(httpx2.RemoteProtocolError):
            for response in stalled:
                response.read()


def test_small_requests_pass_large_ones_which_are_bounded_and_stop_when_their_clients_go(busy):
    batch = {"words": [f"w{at}" for at in range(5000)], "model": "large", "k": 100}
    with held_open(busy, 100, "POST", "/neighbors", batch) as large:
        wait_for(lambda: len(answered(large)) >= 30)
        ask_small(busy)
        statuses = [status_of(connection) for connection in answered(large)]
        assert statuses.count(429) >= 30 and len(statuses) < 60
    wait_for(lambda: busy.process.cpu_percent(0.3) < 10, seconds=8)  # the rest would take a minute


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/evaluate", {"pairs": [1] * 1_000_000}, "too many values"),
        ("/evaluate", {"pairs": [123456] * 90_000}, "pairs.0: "),
        ("/evaluate", {"analogies": [["northeast", "nearest", "northwest", "northern"]] * 100_001}, "at most 100000"),
        ("/evaluate", {"files": {"many": "east near big west\n" * 100_001}}, "up to 100,000"),
        ("/neighbors", {"vectors": [[]] * 200_000}, "too many values"),
        ("/neighbors", {"vectors": [["not a number"] * 100] * 5000}, "vectors.0.0: "),
        ("/neighbors", {"words": ["east"], "allow": [None] * 900_000}, "allow.0: "),
        ("/train", {"sentences": [[None] * 9] * 20_000}, "sentences.0.0."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_list_is_refused_at_its_first_item(busy, path, body, cause):
    detail = busy.post(path, json=body).json()["detail"]
    assert cause in detail and ".1: " not in detail


def test_marks_inside_strings_are_not_counted_as_values(busy):
    assert busy.post("/v1/embeddings", json={"input": 'east \\"' + "[,:{" * 200_000}).status_code == 200


def in_process(app, *requests):
    async def together():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost") as client:
            return await asyncio.gather(*(request(client) for request in requests))

    return asyncio.run(together())


def test_a_comparison_is_computed_once(compass, monkeypatch):
    calls, differences = [], compare.differences
    monkeypatch.setattr(compare, "differences", lambda *pair: calls.append(1) or differences(*pair))

    async def twice(client):
        return [(await client.get(f"/compare?old=default&new=default@1&limit={n}")).json() for n in (1, 3)]

    answers = in_process(App(Settings()), *[twice] * 20)
    assert len(calls) == 1 and {tuple(len(one["changed"]) for one in pair) for pair in answers} == {(1, 3)}


def test_loading_one_version_holds_up_no_other(compass, models, monkeypatch):
    plant(models, COMPASS, "slow")
    app, load, answered_meanwhile = App(Settings()), Store.load, threading.Event()
    monkeypatch.setattr(
        Store, "load", lambda self, ref: (ref != "slow@1" or answered_meanwhile.wait(20)) and load(self, ref)
    )

    async def other(client):
        await asyncio.sleep(0.1)
        await client.get("/vector/east")
        answered_meanwhile.set()

    assert in_process(app, lambda client: client.get("/vector/east?model=slow"), other)[0].status_code == 200


def test_a_database_that_never_answers_fails_only_the_job_routes(tmp_path):
    with socket.create_server(("127.0.0.1", 0), backlog=100) as silent:
        url = f"postgresql://user:p@ss@127.0.0.1:{silent.getsockname()[1]}/queue"
        with Server(tmp_path, "--no-trainer", database_url=url) as server, ThreadPoolExecutor(60) as clients:
            plant(server.models, COMPASS)
            waiting = [clients.submit(server.get, path) for path in ["/metrics", "/train"] * 30]
            assert server.get("/neighbors/east").status_code == server.get("/models").status_code == 200
            scrape, jobs = (one.result() for one in waiting[-2:])
    assert "wordkin_queue_up 0" in scrape.text and jobs.status_code == 503 and "not answered" in jobs.text


def test_a_server_that_is_told_to_stop_does_not_finish_minutes_of_work(busy):
    batch = {"words": [f"w{at}" for at in range(10_000)], "model": "large", "k": 100}
    with Server(busy.folder, "--no-trainer") as server, held_open(server, 60, "POST", "/neighbors", batch):
        with send(server, "GET", "/health") as later:
            assert status_of(later) == 200
        time.sleep(0.5)
        server.process.terminate()
        assert server.process.wait(25) == 0


def test_work_in_parallel_keeps_its_order_its_errors_and_its_stop():
    assert cores.in_parallel(abs, range(0, -50, -1)) == list(range(50))
    with pytest.raises(ZeroDivisionError):
        cores.in_parallel(lambda n: 1 / n, range(-20, 20))
    stop, done = threading.Event(), []
    with pytest.raises(Unavailable):
        cores.under_control(
            cores.Control(stop, cores.cores), lambda: cores.in_parallel(lambda n: done.append(stop.set()), range(1000))
        )
    assert len(done) <= cores.cores()


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/pod/box", {"pod/box/cpu.max": "max 100000", "pod/cpu.max": "150000 100000", "memory.max": "5000"}),
        (
            "3:cpu,cpuacct:/box\n2:memory:/elsewhere",
            {
                "cpu/box/cpu.cfs_quota_us": "75",
                "cpu/box/cpu.cfs_period_us": "50",
                "memory/memory.limit_in_bytes": "5000",
            },
        ),
    ],
)
def test_a_containers_quotas_are_read(tmp_path, monkeypatch, own, files):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(limits, "_ROOT", tmp_path)
    monkeypatch.setattr(limits, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert (limits.cpu_quota(), limits.memory_quota(), cores.cores.__wrapped__()) == (1.5, 5000, 2)
