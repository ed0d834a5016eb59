"""A primary, a real S3 server and three replicas under query load, while the first two are killed."""

import os
import time
from contextlib import ExitStack
from functools import partial

import numpy as np

import wordkin
from benchmarks.trials import repeating, run_trial
from tests.harness.processes import Server, wait_for
from tests.harness.seaweed import BUCKET, Seaweed
from tests.support import named, plant
from wordkin.store import backups
from wordkin.system.buckets import Bucket

BACKUP, PROMOTIONS, LARGEST = f"s3://{BUCKET}/trial", 100, 150_000
KILLS_OF_PRIMARY, KILLS_OF_BUCKET = {15, 41, 65, 90}, {30, 75}  # by promotion


def replicas(bench):
    bench.section("Replicas", ["Result"])
    run_trial(bench, following)


class Versions:
    """Publishes random versions, and remembers each one's right answer, by NumPy."""

    def __init__(self, models):
        self._models, self._rng, self.expected = models, np.random.default_rng(0), {}

    def add(self, rows):
        matrix = self._rng.normal(size=(rows, 100)).astype(np.float32)
        cosines = matrix @ matrix[0] / np.linalg.norm(matrix, axis=1) / np.linalg.norm(matrix[0])
        number = len(self.expected) + 1
        self.expected[f"default@{number}"] = {f"w{row}": cosines[row] for row in np.argsort(-cosines)[1:6]}
        plant(self._models, named(matrix), promote="never")
        return number

    def is_right(self, answer):
        expected, found = self.expected[answer["model"]], {r["word"]: r["score"] for r in answer["results"]}
        return list(found) == list(expected) and np.allclose(list(found.values()), list(expected.values()), atol=1e-4)


def _ask(replica, versions, latest):
    """Two items always change together, so an answer in which they differ is mixed too."""
    time.sleep(0.02)
    answer = replica.get("/neighbors/w0?k=5").raise_for_status().json()
    one, other = replica.post("/fields", json={"words": ["w0", "w1"]}).raise_for_status().json()["fields"]
    assert versions.is_right(answer) and one == other, (answer, one, other)
    latest[replica] = answer["model"], one["stock"]


def _kill_in_mid_upload(primary, number):
    def sent():
        return [name for name in Bucket(BACKUP).names("default") if name.startswith(f"{number}-")]

    wait_for(sent, every=0.005)
    primary.kill()
    assert not any(name.endswith("manifest.json") for name in sent()), "the upload had ended"


def following(folder):
    """Three replicas under query load, through 100 promotions and changes of stock, and six kills"""
    with ExitStack() as running:
        bucket = running.enter_context(Seaweed(folder / "bucket")).wait()
        os.environ.update(bucket.env)

        def server(name, *flags):
            (folder / name).mkdir()
            return running.enter_context(Server(folder / name, "--no-trainer", *flags, log_level="warning"))

        primary = server("primary", "--backup-to", BACKUP)
        versions, latest, delays = Versions(primary.models), {}, []

        def promote(number, stock):
            primary.patch("/models/default/items", json={"items": {key: {"stock": stock} for key in ("w0", "w1")}})
            primary.put("/models/default/aliases/live", json={"version": number}).raise_for_status()

        versions.add(2000)
        wordkin.update_items({key: {"stock": 0} for key in ("w0", "w1")}, models=primary.models)
        promote(1, stock=0)
        followers = [server(f"replica-{n}", "--follow", BACKUP) for n in range(3)]
        wait_for(lambda: all(follower.get("/ready").is_success for follower in followers))

        with repeating(*(partial(_ask, follower, versions, latest) for follower in followers)) as rounds:
            for step in range(1, PROMOTIONS + 1):
                if step in KILLS_OF_PRIMARY:
                    _kill_in_mid_upload(primary, number := versions.add(LARGEST))
                    primary.start()
                else:  # every fourth is a rollback
                    number = versions.add(2000) if step % 4 else len(versions.expected) // 2
                promote(number, stock=step)
                began = time.monotonic()
                if step in KILLS_OF_BUCKET:
                    bucket.kill()
                    time.sleep(5)
                    assert all(server.get("/ready").is_success for server in (primary, *followers))
                    bucket.start().wait()
                wanted = dict.fromkeys(followers, (f"default@{number}", step))
                wait_for(lambda wanted=wanted: latest == wanted, 120)
                if step not in KILLS_OF_PRIMARY | KILLS_OF_BUCKET:
                    delays.append(time.monotonic() - began)
        assert backups.verify(BACKUP) == {"versions": len(versions.expected), "catalogues": 1, "faults": []}
    assert max(delays) < 5, sorted(delays)
    return (
        f"{2 * len(rounds):,} answers, none failed or mixed. Between kills, a change reached all three in "
        f"{np.median(delays):.1f} s at the median, and {max(delays):.1f} s at most."
    )
