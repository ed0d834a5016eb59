"""Hands a job to the queue, so that it runs only if its client was told that it would.

The database may take a job after the request has given up waiting for it. So the store has the last word: a job is
accepted when its folder loses the file `UNQUEUED`, and one that never will be is marked as withdrawn.
"""

import hashlib
import secrets
import shutil
import threading
from collections.abc import Callable
from itertools import count
from pathlib import Path

from filelock import Timeout

from wordkin.errors import Unavailable
from wordkin.store.registry import Store
from wordkin.store.workspace import job_folder, work_folder
from wordkin_app.jobs.database import UNQUEUED, queue_lock


class Submission:
    """Shared by a request and the thread that talks to the database for it. The first to accept or give up decides."""

    def __init__(self, store: Store, id: str, workspace: Path) -> None:
        self._store, self._id, self._workspace = store, id, workspace
        self._deciding = threading.Lock()
        self._is_placed = self._is_given_up = self.is_accepted = False

    def hand_over(self, enqueue: Callable[[], object]) -> None:
        """Call under `queue_lock`."""
        folder = work_folder(self._store, "jobs") / self._id
        try:
            with self._deciding:
                self._check_wanted()
                shutil.rmtree(folder, ignore_errors=True)  # of a submission that was cut off
                (self._workspace / UNQUEUED).touch()
                self._workspace.rename(folder)
                self._is_placed = True
            enqueue()
            with self._deciding:
                self._check_wanted()
                (folder / UNQUEUED).unlink(missing_ok=True)
                self.is_accepted = True
        finally:
            self.give_up()  # before the lock is freed, which is what a worker waits for

    def give_up(self) -> None:
        """It does nothing to a job that has been accepted."""
        with self._deciding:
            if self._is_placed and not self.is_accepted:
                (work_folder(self._store, "withdrawn") / self._id).touch()
                shutil.rmtree(job_folder(self._store, self._id), ignore_errors=True)
            self._is_given_up = True

    def _check_wanted(self) -> None:
        if self._is_given_up or is_withdrawn(self._store, self._id):
            raise Unavailable("The job queue's database did not take the job in time. Submit it again.")


def is_withdrawn(store: Store, id: str) -> bool:
    return (store.root / ".work" / "withdrawn" / id).exists()


def new_id(store: Store, key: str | None) -> str:
    """The same for the same idempotency key, until that job is withdrawn: the database may yet get a row for it."""
    if not key:
        return secrets.token_hex(12)
    attempts = (key + "\n" * earlier for earlier in count())  # no key has a line end, as it comes in a header
    ids = (hashlib.sha256(attempt.encode()).hexdigest()[:24] for attempt in attempts)
    return next(id for id in ids if not is_withdrawn(store, id))


def is_undecided(store: Store, id: str) -> bool:
    return (job_folder(store, id) / UNQUEUED).exists()


def wait_until_decided(store: Store, id: str) -> None:
    """For a worker, which may get a job before its submitter has heard from the database."""
    while is_undecided(store, id):
        try:
            with queue_lock(store).acquire(timeout=0.1):
                return  # if it is still undecided, its submitter died, and so refused no one
        except Timeout:
            continue
