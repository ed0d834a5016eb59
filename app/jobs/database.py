"""What the API and the workers agree on about DBOS."""

import dbos
from filelock import FileLock
from sqlalchemy.exc import SQLAlchemyError

from app.settings import Settings
from wordkin.errors import BadInput, Unavailable
from wordkin.store.workspace import work_folder

APPLICATION, QUEUE, WORKFLOW = "wordkin", "training", "train"
# DBOS runs a job only on a worker of the job's version, so this must not follow Wordkin's: an upgrade would strand the
# jobs that are queued. Change it only if the workflow's steps change.
VERSION = "1"
ACTIVE = ["ENQUEUED", "PENDING"]
MOST_ATTEMPTS = 5
FAILURES = (SQLAlchemyError, dbos.error.DBOSException)
PROGRESS = "progress.json"


def database_url(settings: Settings) -> str:
    if not settings.database_url:
        return f"sqlite:///{work_folder(settings.store) / 'queue.sqlite'}"
    scheme, _, rest = settings.database_url.get_secret_value().partition("://")
    if not scheme.startswith("postgres"):
        raise BadInput("WORDKIN_DATABASE_URL is a PostgreSQL address: postgresql://USER:PASSWORD@HOST/DATABASE.")
    return f"postgresql://{rest}"


def unavailable(settings: Settings, error: Exception) -> Unavailable:
    cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
    return Unavailable(
        f"The job queue's {'PostgreSQL' if settings.database_url else 'SQLite'} database can't be used: {cause}"
    )


def queue_lock(settings: Settings) -> FileLock:
    """Held to change the schema or to add a job."""
    return FileLock(work_folder(settings.store) / "queue.lock")
