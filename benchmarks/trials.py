"""Trials of safety, on servers of their own. Each raises if a promise is broken."""

import random
import shutil
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

import wordkin
from benchmarks.measure import duration
from benchmarks.serving import for_neighbours, load
from benchmarks.vectors import stored
from tests.harness.postgres import Postgres
from tests.harness.processes import Server, wait_for, worker
from tests.harness.schema import schema
from wordkin.store.registry import Store

TEXT = "\n".join(" ".join(f"w{random.Random(line * 9 + at).randrange(300)}" for at in range(9)) for line in range(3000))


def trials(bench):
    bench.section("Trials", ["Result"])
    for trial in (promotions, two_workers, faults, full_disk, schema):
        run_trial(bench, trial)
    _while_training(bench)


def kills(bench):
    bench.section("Kills", ["Result"])
    run_trial(bench, _kills)


def run_trial(bench, trial):
    with tempfile.TemporaryDirectory() as folder:
        bench.plain(trial.__doc__, trial(Path(folder)))


@contextmanager
def repeating(*actions):
    """Runs each action over and over on a thread of its own, and gives the list of their results."""
    results, done = [], threading.Event()

    def repeat(action):
        while not done.is_set():
            results.append(action())

    with ThreadPoolExecutor(len(actions)) as pool:
        running = [pool.submit(repeat, action) for action in actions]
        try:
            yield results
        finally:
            done.set()
    for thread in running:
        thread.result()


def _kills(folder):
    """300 kills of the server, the worker or the trainer, at random moments"""
    rng, accepted, killed = random.Random(0), set(), 0
    with Server(folder, max_queue=3) as server:

        def submit():
            time.sleep(0.05)
            with suppress(httpx2.TransportError):
                if (response := server.post("/train", json={"text": TEXT, "epochs": 10})).status_code == 202:
                    accepted.add(response.json()["id"])

        with repeating(submit):
            while killed < 300:
                time.sleep(rng.uniform(0, 1.6))
                kind = rng.choice(["server", "worker", *["wordkin_trainer"] * 3])
                for victim in [server.process] if kind == "server" else server.family(kind):
                    with suppress(psutil.NoSuchProcess):
                        victim.kill()
                        killed += 1
                if kind == "server":
                    server.process.wait()
                    server.start()
        ended = [server.finish(job["id"]) for job in server.get("/train?limit=1000").json()["jobs"]]
    assert accepted <= {job["id"] for job in ended}
    store, good = Store(server.models), {job["model"]: job["id"] for job in ended if job["state"] == "succeeded"}
    versions = [store.load(f"default@{number}", verify=True) for number in store.versions("default")]
    assert {version.ref: version.manifest["job"] for version in versions} == good
    assert all("5 times" in job["error"] for job in ended if job["state"] != "succeeded")
    return f"{len(ended)} jobs, none lost: {len(good)} published one whole version each, and {len(ended) - len(good)} failed after being killed five times"


def promotions(folder):
    """100 promotions under query load, on two workers"""
    with Server(folder, "--workers", 2, "--no-trainer") as server:
        versions = [
            wordkin.train(
                [line.split() for line in TEXT.splitlines()],
                models=server.models,
                progress=False,
                epochs=2,
                seed=seed,
                dim=300,
            )
            for seed in (1, 2)
        ]
        expected = {model.ref: [hit._asdict() for hit in model.neighbors("w1")] for model in versions}
        with repeating(*[lambda: server.get("/neighbors/w1").raise_for_status().json()] * 16) as answers:
            for number in range(100):
                server.put("/models/default/aliases/live", json={"version": 1 + number % 2}).raise_for_status()
                assert server.get("/vector/w1").json()["model"] == f"default@{1 + number % 2}"
    assert all(answer["results"] == expected[answer["model"]] for answer in answers)
    return f"{len(answers):,} answers, none failed and none mixed"


def two_workers(folder):
    """20 jobs for one model, on two workers and PostgreSQL"""
    with (
        Postgres() as database,
        Server(folder, database_url=database.url) as server,
        worker(folder, database_url=database.url) as second,
    ):
        with repeating(
            lambda: time.sleep(0.01) or Store(server.models).state("default")["aliases"].get("live", 0)
        ) as lives:
            ended = [
                server.finish(job) for job in [server.submit(text=TEXT, epochs=3, seed=seed) for seed in range(20)]
            ]
        assert all("job ended" in service.log.read_text() for service in (server, second))
    assert len({job["model"] for job in ended} - {None}) == 20 and lives == sorted(lives)
    return "20 distinct versions, and `live` never moved back"


@contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", folder], check=True)  # needs root
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def full_disk(folder):
    """A disk that is wholly full for a moment, under SQLite, six times; then read-only"""
    ended = []
    with small_disk(folder / "models"):
        with Server(folder) as server:
            server.train(text=TEXT, epochs=1)
            for delay in (0, 0.1, 0.4, 0.8, 1.2, 2):
                job = server.submit(text=TEXT, epochs=200, promote="never")
                time.sleep(delay)
                with (folder / "models/filler").open("wb", buffering=0) as filler:
                    for _ in range(400):  # and whatever the job frees
                        with suppress(OSError):
                            while filler.write(bytes(4096)):
                                pass
                        time.sleep(0.01)
                    server.get("/neighbors/w1").raise_for_status()
                (folder / "models/filler").unlink()
                ended.append(server.finish(job, 60))
        subprocess.run(["mount", "-o", "remount,ro", folder / "models"], check=True)
        with Server(folder, "--workers", 2) as server:
            for path in ("/neighbors/w1", "/metrics", "/models"):
                server.get(path).raise_for_status()
            assert "read-only" in server.put("/models/default/aliases/live", json={"version": 1}).text
    assert all("disk is full" in job["error"] for job in ended if job["state"] != "succeeded")
    return f"every job ended: {sum(job['state'] == 'succeeded' for job in ended)} succeeded, and the others named the cause"


def faults(folder):
    """A full disk; a corrupt version; PostgreSQL restarted"""
    with small_disk(folder / "models"), Postgres() as database, Server(folder, database_url=database.url) as server:
        server.train(text=TEXT, epochs=1), server.train(text=TEXT, epochs=1, promote="never")
        with repeating(lambda: time.sleep(0.01) or server.get("/neighbors/w1").json()["model"]) as answers:
            (folder / "models/filler").write_bytes(bytes(shutil.disk_usage(folder / "models").free - 300_000))
            assert "disk is full" in server.train(text=TEXT, epochs=1, dim=300)["error"]
            assert "disk is full" in server.post("/train", json={"text": TEXT * 9}).json()["detail"]
            (folder / "models/filler").unlink()
            (folder / "models/default/2/vectors.npy").unlink()
            assert "vectors.npy" in server.put("/models/default/aliases/live", json={"version": 2}).json()["detail"]
            database.stop()
            assert "PostgreSQL" in server.post("/train", json={"text": TEXT}).json()["detail"]
            database.start()
            assert server.train(text=TEXT, epochs=1, promote="never")["state"] == "succeeded"
    assert set(answers) == {"default@1"}
    return f"the live model gave all {len(answers):,} answers, and each error named its cause"


def _while_training(bench):
    model = stored(bench, "small")[0]
    (bench.work / "corpora").mkdir(exist_ok=True)
    shutil.copy(bench.corpus("wiki17m"), bench.work / "corpora")
    with Server(bench.work, "--default-model", "small") as server:
        wait_for(lambda: "worker ready" in server.log.read_text())
        idle = load(bench, server, for_neighbours(model))[1]
        job = server.submit(corpus="wiki17m.txt", model="busy", epochs=100)
        server.until(job, lambda now: (now["progress"] or {}).get("epoch"))
        busy = load(bench, server, for_neighbours(model))[1]
        server.delete(f"/train/{job}").raise_for_status()
    bench.plain(
        "p99 of queries while a job trains on the same two cores",
        f"{duration(busy)}, {busy / idle:.1f}x idle",
    )
