"""What the API and the workers agree on about DBOS."""

import os
import re
from collections.abc import Callable
from urllib.parse import quote

import dbos
from filelock import FileLock
from sqlalchemy.exc import SQLAlchemyError

from wordkin.errors import BadInput, Unavailable
from wordkin.store.registry import Store
from wordkin.store.workspace import REQUEST, work_folder
from wordkin_app.settings import Settings

APPLICATION, QUEUE, WORKFLOW = "wordkin", "training", "train"
# DBOS runs a job only on a worker of the job's version, so this must not follow Wordkin's: an upgrade would strand the
# jobs that are queued. Change it only if the workflow's steps change.
VERSION = "1"
ACTIVE = ["ENQUEUED", "PENDING"]
MOST_ATTEMPTS = 5
FAILURES = (SQLAlchemyError, dbos.error.DBOSException)
PROGRESS = "progress.json"
UNQUEUED = "unqueued"  # a file that a job's folder has until the queue has the job
_USES_POSTGRESQL = "uses-postgresql"


class WrongQueue(Unavailable):
    code = "wrong_queue"


def database_url(settings: Settings) -> str:
    if settings.store.is_read_only:
        raise Unavailable("The store is read-only, so it has no jobs.")
    if not settings.database_url:
        if (mark := work_folder(settings.store) / _USES_POSTGRESQL).exists():
            raise WrongQueue(
                "This store's jobs are queued in PostgreSQL, and WORDKIN_DATABASE_URL is not set. Set it as the other "
                f"processes have it. To go back to SQLite, stop them all and delete {mark}."
            )
        return f"sqlite:///{quote(str(work_folder(settings.store) / 'queue.sqlite'))}"
    scheme, _, rest = settings.database_url.get_secret_value().partition("://")
    if not scheme.startswith("postgres"):
        raise BadInput("WORDKIN_DATABASE_URL is a PostgreSQL address: postgresql://USER:PASSWORD@HOST/DATABASE.")
    os.environ.setdefault("PGCONNECT_TIMEOUT", "5")  # the driver's own is over two minutes
    # A password may have been pasted in as it is, so it ends at the last `@` before the host.
    if typed := re.fullmatch(r"([^:/@]*):(.*)@([^@/?]*(?:/[^@?]*)?(?:\?.*)?)", rest):
        rest = f"{typed[1]}:{quote(typed[2], safe='%')}@{typed[3]}"
    return f"postgresql://{rest}"


def unavailable(settings: Settings, error: Exception) -> Unavailable:
    cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
    return Unavailable(
        f"The job queue's {'PostgreSQL' if settings.database_url else 'SQLite'} database can't be used: {cause}"
    )


def queue_lock(store: Store) -> FileLock:
    """Held to change the schema or to add a job."""
    return FileLock(work_folder(store) / "queue.lock")


def claim_store(settings: Settings, list_workflows: Callable[..., list[dbos.WorkflowStatus]]) -> None:
    """Call under `queue_lock`. Refuses a store that has jobs which this database never had."""
    jobs = work_folder(settings.store, "jobs")
    queued = [
        folder.name for folder in jobs.iterdir() if (folder / REQUEST).exists() and not (folder / UNQUEUED).exists()
    ]
    known = list_workflows(workflow_ids=queued, load_input=False, load_output=False) if queued else []
    if strangers := sorted(set(queued) - {job.workflow_id for job in known}):
        raise WrongQueue(
            f"This store has jobs that are in another queue, such as {strangers[0]}. Give every process the "
            f"WORDKIN_DATABASE_URL that they were submitted with. If that queue is lost, delete their folders in {jobs}."
        )
    if settings.database_url:
        (work_folder(settings.store) / _USES_POSTGRESQL).touch()
