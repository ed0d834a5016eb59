"""Runs one job to its end, starting its training process again if that is killed."""

import json
from contextlib import suppress
from typing import Any

from wordkin.errors import Killed, NotFound, WordkinError
from wordkin.store.outcome import outcome_of
from wordkin.store.registry import Store
from wordkin.store.trainer_process import Progress, TrainerProcess
from wordkin.store.workspace import REQUEST, job_folder
from wordkin.system.disk import replacing
from wordkin_app.jobs.database import MOST_ATTEMPTS, PROGRESS
from wordkin_app.jobs.submission import wait_until_decided
from wordkin_app.logs import log


def run_job(store: Store, id: str, model: str) -> dict[str, Any]:
    """What was published, or else an `error`."""
    wait_until_decided(store, id)
    workspace = job_folder(store, id)

    def report(progress: Progress) -> None:
        with suppress(OSError), replacing(workspace / PROGRESS, sync=False) as file:
            file.write(json.dumps(progress).encode())

    def cancelled() -> bool:
        return not (workspace / REQUEST).exists()

    attempts = MOST_ATTEMPTS
    failure: dict[str, Any] = {"error": "The job's files are gone."}
    while True:
        with suppress(NotFound):
            return dict(outcome_of(store, model, id))
        if cancelled() or not attempts:
            return failure
        log("job started", job=id, model=model)
        try:
            with TrainerProcess() as trainer:
                return dict(trainer.run(store, workspace, report, cancelled))
        except Killed as error:
            attempts, failure = attempts - 1, {"error": f"{error} That happened {MOST_ATTEMPTS} times."}
            log("job cancelled" if cancelled() else "training process died", "warning", job=id)
        except WordkinError as error:
            attempts, failure = 0, {"error": error.message, "error_code": error.code}
            failure |= {"error_option": error.option, "advice": error.advice}
            log("job failed", "warning", job=id, code=error.code)  # the message may quote the corpus
