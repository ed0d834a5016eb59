"""A worker takes one job at a time from the queue, and takes over the jobs of workers that have died.

Each worker holds a lock on a file of its own in the store. The system frees it however the worker ends, so a lock that
can be taken means a dead worker, with no clocks to compare.
"""

import os
import secrets
import shutil
import signal
import time
from collections import Counter
from contextlib import suppress
from typing import Any, NoReturn

from dbos import DBOS, DBOSPortableJSONSerializer, WorkflowStatus
from filelock import FileLock, Timeout

from wordkin.store.registry import Store
from wordkin.store.workspace import job_folder, work_folder
from wordkin_app.jobs.attempts import run_job
from wordkin_app.jobs.database import (
    ACTIVE,
    APPLICATION,
    FAILURES,
    MOST_ATTEMPTS,
    QUEUE,
    UNQUEUED,
    VERSION,
    WORKFLOW,
    database_url,
    queue_lock,
    unavailable,
)
from wordkin_app.jobs.query_mark import QueryMark
from wordkin_app.jobs.queue import check_queue
from wordkin_app.logs import log, start_logging
from wordkin_app.settings import Settings

_in_hand: set[str] = set()  # the jobs that this process is running
_DROPPED_AFTER = 5  # turns of a second


@DBOS.step()
def _run(id: str, model: str) -> dict[str, Any]:
    _in_hand.add(id)
    try:
        return run_job(Store(), id, model)
    finally:
        _in_hand.discard(id)


@DBOS.workflow(name=WORKFLOW, max_recovery_attempts=MOST_ATTEMPTS - 1)
def _train(id: str, model: str, fingerprint: str) -> dict[str, Any]:
    outcome = _run(id, model)
    shutil.rmtree(job_folder(Store(), id), ignore_errors=True)
    log("job ended", job=id, model=outcome.get("model"), live=outcome.get("live"))
    return outcome


def work(settings: Settings) -> NoReturn:
    """Runs until a signal. A job that is under way then goes back to the queue, and resumes from its checkpoint."""
    start_logging(settings.log_level)
    for ending in (signal.SIGTERM, signal.SIGINT):
        signal.signal(ending, lambda *_: os._exit(0))
    check_queue(settings)
    QueryMark(settings.store).show_to_jobs()
    name = secrets.token_hex(8)
    with FileLock(work_folder(settings.store, "workers") / name):
        if set(os.listdir(work_folder(settings.store, "workers"))) - {name}:
            _take_over_first(settings, name)
        _launch(settings, name, queues=[QUEUE])
        log("worker ready", worker=name)
        idle: Counter[str] = Counter()
        while True:
            try:
                running = DBOS.list_workflows(status="PENDING", name=WORKFLOW, load_input=False, load_output=False)
                _take_over(settings.store, name, running)
                idle = _requeue_dropped(name, running, idle)
                _sweep(settings)
            except (*FAILURES, OSError) as error:
                log("the queue can't be reached", "warning", cause=str(unavailable(settings, error)))
            time.sleep(1)


def _take_over_first(settings: Settings, name: str) -> None:
    """So that no later job overtakes an interrupted one. DBOS requeues only once it is launched, and then takes jobs at once."""
    _launch(settings, name, queues=[])
    with suppress(*FAILURES, OSError):  # the worker's loop tries again, and reports it
        _take_over(settings.store, name, running=[])
    DBOS.destroy()


def _launch(settings: Settings, name: str, *, queues: list[str]) -> None:
    DBOS(
        config={
            "name": APPLICATION,
            "system_database_url": database_url(settings),
            "application_version": VERSION,
            "executor_id": name,
            "serializer": DBOSPortableJSONSerializer(),  # the default is pickle
            "log_level": "WARNING",
        }
    )
    DBOS.listen_queues(queues)
    try:
        with queue_lock(settings.store):
            DBOS.launch()
            DBOS.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=0.1)
    except FAILURES as error:
        raise unavailable(settings, error) from error


def _requeue_dropped(own: str, running: list[WorkflowStatus], idle: Counter[str]) -> Counter[str]:
    """DBOS drops a job whose end it can't record, as on a full disk. Returns for how many turns each has been idle."""
    jobs = [job.workflow_id for job in running if job.executor_id == own and job.workflow_id not in _in_hand]
    if all(idle[id] < _DROPPED_AFTER for id in jobs):
        return Counter({id: idle[id] + 1 for id in jobs})
    for job in DBOS.recover_workflows([own]):
        log("dropped job requeued", "warning", job=job.workflow_id)
    return Counter()


def _take_over(store: Store, own: str, running: list[WorkflowStatus]) -> None:
    folder = work_folder(store, "workers")
    for name in {*(job.executor_id for job in running if job.executor_id), *os.listdir(folder)} - {own}:
        with suppress(Timeout), FileLock(folder / name, timeout=0):
            for job in DBOS.recover_workflows([name]):
                log("job of a dead worker requeued", "warning", job=job.workflow_id)
            (folder / name).unlink(missing_ok=True)


def _sweep(settings: Settings) -> None:
    """Deletes the text of jobs that ended, or were never queued, without their folder being removed.

    A job that this queue doesn't know is left alone, as it is another queue's.
    """
    if folders := list(work_folder(settings.store, "jobs").iterdir()):
        with queue_lock(settings.store):
            jobs = DBOS.list_workflows(workflow_ids=[f.name for f in folders], load_input=False, load_output=False)
            statuses = {job.workflow_id: job.status for job in jobs}
            for folder in folders:
                status = statuses.get(folder.name)
                if status not in ACTIVE and (status or (folder / UNQUEUED).exists()):
                    shutil.rmtree(folder, ignore_errors=True)
