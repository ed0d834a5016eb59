import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.postgres import Postgres, find_postgres
from tests.harness.processes import Server, free_port, is_alive, wait_for, worker
from tests.support import COMPASS, SENTENCE, as_text, plant, run, topical

SECRET = "xyzzy-private"
LONG = {"text": as_text(topical(200_000)) + SECRET, "epochs": 60, "min_count": 2, "sample": 0}
ENDLESS = LONG | {"epochs": 50_000}


def under_way(job):
    return (job["progress"] or {}).get("epoch", 0) > 3


def holding_secret(server):
    def holds(path):
        try:
            return path.is_file() and SECRET.encode() in path.read_bytes()
        except FileNotFoundError:
            return False

    return [path for path in server.folder.rglob("*") if holds(path)]


def test_one_sentence_trains_and_answers(server):
    response = server.post("/train", json={"text": SENTENCE, "model": "one"})
    assert response.status_code == 202 and response.headers["location"] == f"/train/{response.json()['id']}"
    job = server.finish(response.json()["id"])
    assert (job["state"], job["model"], job["live"]) == ("succeeded", "one@1", True)
    assert server.get("/vector/juice?model=one").json()["count"] == 1
    assert job in server.get("/train").json()["jobs"]
    assert server.delete(f"/train/{job['id']}").status_code == 409


def test_progress_streams_until_the_job_ends_and_its_text_is_then_gone(server):
    with server.http.stream("GET", f"/train/{server.submit(model='events', **LONG)}/events") as stream:
        seen = [json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: ")]
    assert any(under_way(job) and job["progress"]["words_per_second"] > 0 and job["loss"] for job in seen)
    assert (seen[-1]["state"], len(seen[-1]["loss"])) == ("succeeded", 60)
    assert not holding_secret(server)


def test_a_folder_trains_with_its_files_at_any_depth_but_no_link_that_leads_out(server):
    (shelf := server.folder / "corpora/shelf/second").mkdir(parents=True)
    (shelf.parent / "book.txt").write_text("alpha beta")
    (shelf / "book.txt").write_text("gamma delta")
    (server.folder / "outside.txt").write_text("private words")
    (shelf / "link.txt").symlink_to(server.folder / "outside.txt")
    assert server.train(model="shelf", corpus="shelf")["state"] == "succeeded"
    listed = server.get("/words?model=shelf").json()["words"]
    assert sorted(entry["word"] for entry in listed) == ["alpha", "beta", "delta", "gamma"]


def test_a_failed_job_gives_the_counts_and_no_version(server):
    job = server.train(model="failing", text=f"{SECRET} b", min_count=5)
    assert job["state"] == "failed" and "2 tokens, 2 distinct" in job["error"]
    assert server.get("/models/failing").status_code == 404 and not holding_secret(server)


def test_a_version_that_fails_its_gate_is_kept_and_the_job_says_how_to_promote_it(server):
    job = server.train(model="gated", text=SENTENCE, checks=[{"word": "juice", "neighbors": ["milk"], "floor": 1}])
    assert (job["state"], job["live"]) == ("succeeded", False)
    assert 'PUT /models/gated/aliases/live {"version": 1}' in job["message"]
    assert server.get("/models/gated@1").json()["manifest"]["gate"]["passed"] is False
    assert server.get("/vector/juice?model=gated").status_code == 404


def test_cancelling_stops_the_process_and_a_changed_corpus_does_not_reach_a_queued_job(server):
    running, dropped = server.submit(model="cancelled", **ENDLESS), server.submit(model="cancelled", **ENDLESS)
    assert server.put("/corpora/mine.txt", content=iter([b"first ", b"words"])).status_code == 201
    queued = server.submit(model="snapshot", corpus="mine.txt")
    (server.folder / "corpora/mine.txt").write_text("other words")
    assert server.get("/corpora/mine.txt").text == "other words"
    assert server.delete("/corpora/mine.txt").status_code == 204
    server.until(running, under_way)
    (child,) = server.family("wordkin_trainer")
    assert [server.delete(f"/train/{job}").json()["state"] for job in (dropped, running)] == ["cancelled"] * 2
    wait_for(lambda: not is_alive(child))
    assert server.finish(queued)["state"] == "succeeded"
    assert server.get("/vector/first?model=snapshot").status_code == 200
    assert server.get("/models/cancelled").status_code == 404 and not holding_secret(server)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a thread choose its cores")
def test_a_job_has_a_real_share_of_the_cpu_and_spares_a_core_only_while_queries_come_in(server):
    def cores_in_use():
        return len(set().union(*(os.sched_getaffinity(thread.id) for thread in child.threads())))

    job, allowed = server.submit(model="sharing", **ENDLESS), len(os.sched_getaffinity(0))
    try:
        server.until(job, under_way)
        (child,) = server.family("wordkin_trainer")
        assert os.sched_getscheduler(child.pid) == os.SCHED_OTHER and 0 < child.nice() - server.process.nice() <= 5
        wait_for(lambda: server.get("/neighbors/big").is_success and cores_in_use() == max(1, allowed - 1), 30)
        (mark,) = server.models.glob(".work/queries/*")
        os.utime(mark, (0, 0))  # in place of waiting for it to age
        wait_for(lambda: server.get(f"/train/{job}").is_success and cores_in_use() == allowed, 30, every=0.2)
    finally:
        server.delete(f"/train/{job}")


def test_a_key_makes_submission_idempotent_and_the_queue_is_bounded(tmp_path):
    with Server(tmp_path, "--no-trainer", max_queue=2) as server:

        def submit(key, text="a b"):
            return server.post("/train", json={"text": text}, headers={"Idempotency-Key": key})

        with ThreadPoolExecutor(6) as pool:
            assert len({response.json()["id"] for response in pool.map(submit, ["one"] * 6)}) == 1
        assert [submit(*given).status_code for given in [("one", "c d"), ("two",), ("three",), ("one",)]] == [
            422,
            202,
            429,
            202,
        ]


@pytest.mark.parametrize("victim", ["server", "worker", "wordkin_trainer"])
def test_after_a_kill_the_job_resumes_and_publishes_once(tmp_path, victim):
    with Server(tmp_path) as server:
        job = server.submit(**LONG | {"epochs": 150})
        server.until(job, under_way)
        (child,), family = server.family("wordkin_trainer"), server.family()
        (server.process if victim == "server" else server.family(victim)[0]).kill()
        wait_for(lambda: not is_alive(child))
        if victim == "server":
            wait_for(lambda: not any(map(is_alive, family)))
            server.start()
        assert server.finish(job)["model"] == "default@1"
        (version,) = server.get("/models").json()["models"][0]["versions"]
        assert version["manifest"]["resumed_after_epoch"] >= 1 and len(version["manifest"]["loss"]) == 150


@pytest.mark.parametrize("victim", ["worker", "wordkin_trainer"])
def test_a_job_that_keeps_killing_its_process_fails_and_the_queue_moves_on(tmp_path, victim):
    with Server(tmp_path) as server:
        poison, following = server.submit(**ENDLESS), server.submit(text=SENTENCE)
        for _ in range(5):
            (child,) = wait_for(lambda: server.family("wordkin_trainer"))
            server.family(victim)[0].kill()
            wait_for(lambda: not is_alive(child))  # noqa: B023
        job = server.finish(poison)
        assert job["state"] == "failed" and "5 times" in job["error"]
        assert server.finish(following)["state"] == "succeeded"
        wait_for(lambda: not holding_secret(server))


def test_sigterm_lets_a_request_finish_and_ends_streams_and_children(tmp_path):
    with Server(tmp_path) as server:
        job = server.submit(**ENDLESS)
        server.until(job, under_way)
        family = server.family()

        def upload():
            yield b"before "
            wait_for(lambda: list(tmp_path.glob("corpora/.*")))
            server.process.send_signal(signal.SIGTERM)
            yield b"after"

        with server.http.stream("GET", f"/train/{job}/events") as stream:
            assert server.put("/corpora/late", content=upload()).json()["bytes"] == 12
            stream.read()
        assert server.process.wait(30) == 0
        wait_for(lambda: not any(map(is_alive, family)))


@pytest.mark.skipif(not find_postgres(), reason="PostgreSQL's programs (pg_ctl, initdb) are not installed")
def test_on_postgresql_a_dead_workers_job_passes_on_and_a_restart_loses_nothing(tmp_path):
    with Postgres() as database:
        env = {"database_url": database.url}
        with (
            Server(tmp_path, "--no-trainer", **env) as server,
            worker(tmp_path, **env) as one,
            worker(tmp_path, **env) as two,
        ):
            job = server.submit(model="moved", **LONG | {"epochs": 150})
            server.until(job, under_way)
            (one if one.family("wordkin_trainer") else two).kill()
            assert server.finish(job)["model"] == "moved@1"
            assert server.get("/models/moved").json()["manifest"]["resumed_after_epoch"] >= 1

            plant(server.models, COMPASS)
            job = server.submit(model="moved", **LONG)
            server.until(job, under_way)
            database.stop()
            refused = server.post("/train", json={"text": SENTENCE})
            assert refused.status_code == 503 and "PostgreSQL" in refused.json()["detail"]
            assert server.get("/vector/big").status_code == server.get("/ready").status_code == 200
            database.start()
            assert server.finish(job)["model"] == "moved@2"
            assert server.train(model="after", text=SENTENCE)["state"] == "succeeded"
    assert not any("not-for-logs" in log.read_text() for log in tmp_path.glob("*.log"))
    assert not list(tmp_path.rglob("*.sqlite"))


@pytest.mark.skipif(not find_postgres(), reason="PostgreSQL's programs (pg_ctl, initdb) are not installed")
def test_a_process_on_the_wrong_queue_refuses_to_start_and_deletes_nothing(tmp_path):
    with Postgres() as database, Server(tmp_path, "--no-trainer", database_url=database.url) as server:
        job = server.submit(text=SENTENCE)
        for command in (["worker"], ["serve", "--port", free_port()]):
            refused = run(*command, cwd=tmp_path, timeout=60)
            assert refused.returncode == 1 and "WORDKIN_DATABASE_URL is not set" in refused.stderr
        (server.models / ".work/uses-postgresql").unlink()  # which a store of format 1 doesn't have
        refused = run("worker", cwd=tmp_path, timeout=60)
        assert refused.returncode == 1 and f"another queue, such as {job}" in refused.stderr
        with worker(tmp_path, database_url=database.url):
            assert server.finish(job)["model"] == "default@1"


def test_a_table_without_its_columns_is_refused_at_once_with_them_as_a_list(server):
    table = "customer,item,when\nc1,1,1\nc1,2,2\nc2,NULL,3\n"
    server.put("/corpora/clicks.log", content=table)
    for body in ({"corpus": "clicks.log"}, {"text": table}, {"corpus": "clicks.log", "text_column": "body"}):
        refused = server.post("/train", json=body)
        assert (refused.status_code, refused.json()["columns"]) == (422, ["customer", "item", "when"])
    job = server.train(model="clicks", corpus="clicks.log", session_column="customer", item_column="item")
    assert (job["corpus"]["rows"], job["corpus"]["left_out"]) == (3, {"have no item": 1})
    assert "Read 3 rows and 2 tokens. Left out 1 row" in job["message"]


def test_ids_may_be_sent_as_numbers(server):
    server.train(model="numbers", sentences=[[1, 2, 3], [2, 3, 4]])
    found = server.post("/neighbors", json={"words": [2], "deny": [3], "model": "numbers"}).json()["results"][0]
    assert {hit["word"] for hit in found} == {"1", "4"}
