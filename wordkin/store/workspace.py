"""Each training run has a private folder under `models/.work`, with its request and any input of its own."""

import json
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from wordkin.store.registry import Store
from wordkin.system.disk import SETTLED

REQUEST, PARENT = "request.json", "parent"  # the second holds the ref of the version that a run continues from


def work_folder(store: Store, *parts: str) -> Path:
    """Only its owner can enter, because it holds users' text."""
    store.root.mkdir(parents=True, exist_ok=True)
    (store.root / ".work").mkdir(mode=0o700, exist_ok=True)
    folder = store.root.joinpath(".work", *parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def job_folder(store: Store, job: str) -> Path:
    """A job is wanted for as long as this holds its request."""
    return store.root / ".work" / "jobs" / job


@contextmanager
def temporary_workspace(store: Store) -> Iterator[Path]:
    """A folder that lasts as long as this process needs it, unless it is moved elsewhere."""
    sweep_workspaces(store)
    folder = work_folder(store, "runs", secrets.token_hex(8))
    try:
        with FileLock(folder / ".lock"):
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def sweep_workspaces(store: Store) -> None:
    """Removes the folders of processes that were killed."""
    for folder in store.root.glob(".work/runs/*"):
        with suppress(Timeout, OSError):
            if time.time() - folder.stat().st_mtime > SETTLED:
                with FileLock(folder / ".lock", timeout=0):
                    shutil.rmtree(folder, ignore_errors=True)


def parents_in_use(store: Store) -> set[str]:
    """The versions that queued or running jobs continue from."""
    sweep_workspaces(store)
    parents: set[Any] = set()
    for folder in [*store.root.glob(".work/runs/*"), *store.root.glob(".work/jobs/*")]:
        with suppress(FileNotFoundError):
            parents.add((folder / PARENT).read_text())
            continue
        with suppress(FileNotFoundError):  # formats 1 and 2 have it only in the request
            parents.add(json.loads((folder / REQUEST).read_bytes())["options"].get("continue_from"))
    return parents - {None}
