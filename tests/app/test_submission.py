"""A job runs only if its client was told that it would."""

import psycopg
import pytest

from tests.harness.postgres import Postgres, find_postgres
from tests.harness.processes import Server, wait_for
from tests.support import SENTENCE


@pytest.mark.skipif(not find_postgres(), reason="PostgreSQL's programs (pg_ctl, initdb) are not installed")
def test_a_job_that_the_database_takes_too_late_never_runs_and_its_key_can_be_used_again(tmp_path):
    with Postgres() as database, Server(tmp_path, database_url=database.url) as server:

        def submit():
            return server.post("/train", json={"text": SENTENCE}, headers={"Idempotency-Key": "once"})

        wait_for(lambda: "worker ready" in server.log.read_text() and server.get("/train").is_success)
        with psycopg.connect(database.url) as connection:
            connection.execute("LOCK TABLE dbos.workflow_status IN SHARE MODE")  # reads go on, and an insert waits
            assert submit().status_code == 503
        wait_for(lambda: "job ended" in server.log.read_text())
        assert server.get("/train").json()["jobs"] == [] and server.get("/models/default").status_code == 404

        job = submit().json()["id"]
        assert server.finish(job)["model"] == "default@1"
        assert submit().json()["id"] == job
