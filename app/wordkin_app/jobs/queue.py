"""The API's side of the queue: submit, look at and cancel jobs."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowStatus
from typing_extensions import TypedDict

from wordkin.errors import Advice, BadInput, Busy, Conflict, NotFound, Unavailable, worded
from wordkin.manifest import CorpusFacts, HoldoutScores, Note
from wordkin.store.changes import model_lock
from wordkin.store.outcome import outcome_of
from wordkin.store.trainer_process import Progress
from wordkin.store.workspace import REQUEST, job_folder, temporary_workspace
from wordkin_app.advice import OVER_HTTP
from wordkin_app.jobs.database import (
    ACTIVE,
    APPLICATION,
    FAILURES,
    MOST_ATTEMPTS,
    PROGRESS,
    QUEUE,
    VERSION,
    WORKFLOW,
    claim_store,
    database_url,
    queue_lock,
    unavailable,
)
from wordkin_app.jobs.deadline import Deadline
from wordkin_app.jobs.submission import Submission, is_undecided, is_withdrawn, new_id
from wordkin_app.settings import Settings

Result = TypeVar("Result")
State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
_STATES: dict[str, State] = {"ENQUEUED": "queued", "PENDING": "running", "CANCELLED": "cancelled"}


class Job(TypedDict):
    """`name` is the model that is trained. `model` is the version, once there is one."""

    id: str
    state: State
    name: str
    created: str
    progress: Progress | None
    loss: list[float]
    model: str | None
    live: bool | None
    message: str | None
    notes: list[Note]
    advice: Advice | None
    corpus: CorpusFacts | None
    holdout: HoldoutScores | None
    error: str | None
    error_code: str | None
    error_option: str | None


class Jobs:
    def __init__(self, settings: Settings, *, has_deadline: bool = True) -> None:
        self._deadline = Deadline() if settings.database_url and has_deadline else None
        self._settings, self._store = settings, settings.store
        self._client: DBOSClient | None = None

    def _ask(self, question: Callable[[DBOSClient], Result]) -> Result:
        """Connects at first use, so that queries are answered while the database is down."""

        def ask() -> Result:
            try:
                return question(self._client or self._connect())
            except FAILURES as error:
                raise unavailable(self._settings, error) from error

        return self._deadline.call(ask) if self._deadline else ask()

    def _connect(self) -> DBOSClient:
        url, serializer = database_url(self._settings), DBOSPortableJSONSerializer()
        with queue_lock(self._store):
            if self._client is None:
                DBOS.migrate(url)
                client = DBOSClient(
                    system_database_url=url,
                    serializer=serializer,
                    application_name=APPLICATION,
                    retry_connection_errors=False,
                )
                try:
                    claim_store(self._settings, client.list_workflows)
                except Exception:
                    client.destroy()
                    raise
                self._client = client
        return self._client

    def close(self) -> None:
        if self._client:
            with suppress(Unavailable):
                self._ask(DBOSClient.destroy)

    def submit(self, model: str, fill: Callable[[Path, str], None], key: str | None, body: bytes) -> Job:
        """`fill(workspace, id)` writes the request and its input. The same `key` and `body` give the same job.

        If this raises, no job of its making will run.
        """
        id, fingerprint = new_id(self._store, key), hashlib.sha256(body).hexdigest() if key else ""
        options = EnqueueOptions(workflow_name=WORKFLOW, queue_name=QUEUE, workflow_id=id, app_version=VERSION)

        def enqueue(database: DBOSClient) -> None:
            with queue_lock(self._store):
                if not self._admit(database, id, fingerprint):
                    submission.hand_over(lambda: database.enqueue(options, id, model, fingerprint))

        is_known = self._ask(lambda database: self._admit(database, id, fingerprint))
        if is_known and not is_undecided(self._store, id) and not is_withdrawn(self._store, id):
            return self.get(id)
        with temporary_workspace(self._store) as workspace:
            fill(workspace, id)
            submission = Submission(self._store, id, workspace)
            try:
                self._ask(enqueue)
            except Unavailable:
                submission.give_up()
                if not submission.is_accepted:
                    raise
        if submission.is_accepted:  # the database isn't asked again, as it might fail now
            return _job(id, model, "queued", created=time.time(), progress=None, output={})
        if is_withdrawn(self._store, id):
            raise Unavailable("An earlier request with this Idempotency-Key has just failed. Submit it again.")
        return self.get(id)

    def _admit(self, database: DBOSClient, id: str, fingerprint: str) -> bool:
        """Whether the queue has this job already. It raises if the job can't be added."""
        for earlier in database.list_workflows(workflow_ids=[id]):
            if _arguments(earlier)[2] != fingerprint:
                raise BadInput("This Idempotency-Key was used for a different request. Use a new key.")
            return True
        if _count_waiting(database) >= (most := self._settings.max_queue):
            raise Busy(f"The queue holds {most} jobs, the limit that WORDKIN_MAX_QUEUE sets. Try again later.")
        return False

    def waiting(self) -> int:
        """Jobs that are queued or running."""
        return self._ask(_count_waiting)

    def get(self, id: str) -> Job:
        for job in self.some([id]) if id.isalnum() else ():
            return job
        raise NotFound(f"There is no job {id!r}.")

    def some(self, ids: list[str]) -> list[Job]:
        return self._list(workflow_ids=ids) if ids else []

    def newest(self, limit: int, offset: int) -> list[Job]:
        return self._list(sort_desc=True, limit=limit, offset=offset)

    def _list(self, **wanted: Any) -> list[Job]:
        rows = self._ask(lambda database: database.list_workflows(name=WORKFLOW, **wanted))
        return [self._describe(row) for row in rows if not is_withdrawn(self._store, row.workflow_id)]

    def cancel(self, id: str) -> Job:
        job = self.get(id)
        if job["state"] in ("succeeded", "failed"):
            raise Conflict(f"Job {id} has already {job['state']}.")
        # A version is added under this lock, and only while its request exists: so a job publishes or is cancelled.
        with model_lock(self._store, job["name"]):
            with suppress(NotFound):
                raise Conflict(f"Job {id} has already published {outcome_of(self._store, job['name'], id)['model']}.")
            self._ask(lambda database: database.cancel_workflow(id))
            (job_folder(self._store, id) / REQUEST).unlink(missing_ok=True)
        shutil.rmtree(job_folder(self._store, id), ignore_errors=True)
        return self.get(id)

    def _describe(self, status: WorkflowStatus) -> Job:
        (id, name, _), output = _arguments(status), status.output or {}
        if status.status == "MAX_RECOVERY_ATTEMPTS_EXCEEDED":
            output = {"error": f"Its worker died {MOST_ATTEMPTS} times while running it, perhaps for want of memory."}
            with suppress(NotFound):
                output = dict(outcome_of(self._store, name, id))
        elif status.error:
            output = {"error": f"The worker failed: {status.error}"}
        state = _STATES.get(status.status, "succeeded" if "model" in output else "failed")
        progress = Progress(stage="publishing", fraction=1) if state == "succeeded" else None
        if state == "running":
            with suppress(OSError, ValueError):
                progress = json.loads((job_folder(self._store, id) / PROGRESS).read_bytes())
        return _job(id, name, state, created=(status.created_at or 0) / 1000, progress=progress, output=output)


def _job(id: str, name: str, state: State, *, created: float, progress: Progress | None, output: dict[str, Any]) -> Job:
    message, advice = output.get("message"), output.get("advice")
    return Job(
        id=id,
        state=state,
        name=name,
        created=datetime.fromtimestamp(created, UTC).isoformat(timespec="seconds"),
        progress=progress,
        loss=output.get("loss") or (progress.pop("loss", []) if progress else []),
        model=output.get("model"),
        live=output.get("live"),
        message=message and worded(message, advice, OVER_HTTP),
        notes=output.get("notes", [Note(code="message", message=message)] if message else []),  # format 2 has none
        advice=advice,
        corpus=output.get("corpus"),
        holdout=output.get("holdout"),
        error=output.get("error"),
        error_code=output.get("error_code", "failed") if state == "failed" else None,
        error_option=output.get("error_option"),
    )


def check_queue(settings: Settings) -> None:
    """Raises if the queue can't be reached, or is not the one that the store's jobs are in."""
    with closing(Jobs(settings, has_deadline=False)) as jobs:
        jobs.waiting()


def _count_waiting(database: DBOSClient) -> int:
    return len(database.list_workflows(status=ACTIVE, name=WORKFLOW, load_input=False, load_output=False))


def _arguments(status: WorkflowStatus) -> tuple[str, str, str]:
    """The job's id, its model and its request's fingerprint. DBOS keeps arguments for good, so they hold no text."""
    assert status.input
    return status.input["args"]
