"""Training on a server."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from wordkin.config import TrainConfig
from wordkin.errors import BadInput, Conflict, Unavailable, WordkinError, from_document
from wordkin.remote.connection import Connection, segment
from wordkin.store.runs import Corpus, as_table, write_corpus
from wordkin.store.trainer_process import Progress

_RECONNECTS = 60  # a second apart, which outlasts a restart of the server


class Job:
    """A training job on a server. It goes on whether or not anyone waits for it."""

    def __init__(self, connection: Connection, id: str) -> None:
        self.id, self._connection, self._path = id, connection, f"/train/{segment(id)}"

    def __repr__(self) -> str:
        return f"<Job {self.id} at {self._connection.url}>"

    def status(self) -> dict[str, Any]:
        """Its `state` and `progress`, and at its end `model`, `live` and `message`, or `error`."""
        return self._connection.ask("GET", self._path)

    def cancel(self) -> None:
        self._connection.ask("DELETE", self._path)

    def wait(self, progress: Callable[[Progress], None] | None = None) -> dict[str, Any]:
        """Returns its last status, or raises its error."""
        for status in self._statuses():
            if progress and status["state"] == "running" and status["progress"]:
                progress(status["progress"] | {"loss": status["loss"]})
        if status["state"] == "cancelled":
            raise Conflict(f"Job {self.id} was cancelled.")
        if status["state"] == "failed":
            facts = {"code": status["error_code"], "option": status["error_option"], "advice": status["advice"]}
            raise from_document({"message": status["error"], **facts})
        return status

    def _statuses(self) -> Iterator[dict[str, Any]]:
        failures = 0
        while True:
            try:
                with self._connection.stream("GET", f"{self._path}/events") as response:
                    for line in response.iter_lines():
                        if line.startswith("data:"):
                            yield (status := orjson.loads(line.removeprefix("data:")))
                            if status["state"] not in ("queued", "running"):
                                return
                            failures = 0
            except Unavailable:
                if (failures := failures + 1) == _RECONNECTS:
                    raise
            time.sleep(1)


def submit(
    connection: Connection, model: str | None, corpus: Corpus | None, server_corpus: str | None, config: TrainConfig
) -> Job:
    if (corpus is None) == (server_corpus is None):
        raise BadInput("Give either a corpus to send, or `server_corpus`, the name of a file that the server has.")
    with _on_server(connection, corpus, config) if server_corpus is None else nullcontext(server_corpus) as name:
        return Job(
            connection, connection.ask("POST", "/train", body={"model": model, "corpus": name, **config.given()})["id"]
        )


@contextmanager
def _on_server(connection: Connection, corpus: Corpus, config: TrainConfig) -> Iterator[list[str]]:
    """A job takes its own copy of its corpus, so the uploads are needed only until it has been submitted."""
    names: list[str] = []
    try:
        with TemporaryDirectory() as temporary:
            folder = Path(temporary)
            for file in [folder / source["path"] for source in write_corpus(folder, corpus, config)] or [
                as_table(folder)
            ]:
                names.append(f"upload-{secrets.token_hex(4)}-{file.name[-40:]}")
                with file.open("rb") as content:
                    connection.ask("PUT", f"/corpora/{segment(names[-1])}", content=content)
        yield names
    finally:
        for name in names:
            with suppress(WordkinError):
                connection.ask("DELETE", f"/corpora/{segment(name)}")
