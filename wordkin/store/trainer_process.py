"""The one way to train: in a child process, so that the caller never imports torch and a run can be killed.

The child reads one line that says where its request is, and prints one JSON object a line. It exits when its stdin
closes, so it can't outlive its parent.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NotRequired, Self

from typing_extensions import TypedDict

from wordkin.errors import Killed, from_document

if TYPE_CHECKING:  # this module is imported before NumPy is
    from wordkin.store.outcome import Published
    from wordkin.store.registry import Store


class Progress(TypedDict):
    """`fraction` is of the stage."""

    stage: Literal["reading", "training", "publishing"]
    fraction: float
    epoch: NotRequired[int]
    epochs: NotRequired[int]
    words_per_second: NotRequired[int]
    seconds_left: NotRequired[float]
    loss: NotRequired[list[float]]


class TrainerProcess:
    """A child for one run. It starts at once, so its imports overlap whatever the caller does before `run`."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", "wordkin_trainer"]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def _stop(self) -> None:
        with self._child:  # closes its pipes, and waits for it
            self._child.kill()

    def run(
        self,
        store: "Store",
        workspace: Path,
        on_progress: Callable[[Progress], None] | None = None,
        cancelled: Callable[[], bool] | None = None,
    ) -> "Published":
        """Runs the request in `workspace`. Once `cancelled` is true, the run ends as `Killed`."""
        child = self._child
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError):  # a child that has already died is reported below
            os.write(child.stdin.fileno(), json.dumps([str(store.root), str(workspace)]).encode() + b"\n")
        if cancelled:
            threading.Thread(target=_kill_when, args=(cancelled, child), daemon=True).start()
        try:
            for line in child.stdout:
                if not line.endswith(b"\n"):
                    break
                message = json.loads(line)
                if "error" in message:
                    raise from_document(message["error"])
                if "published" in message:
                    return message["published"]
                if on_progress:
                    on_progress(message["progress"])
            status = child.wait()
        finally:
            self._stop()  # before the caller takes the workspace away
        how = signal.Signals(-status).name if status < 0 else f"exit status {status}"
        raise Killed(
            f"The training process died ({how})." + (" It may have run out of memory." if how == "SIGKILL" else "")
        )


def _kill_when(cancelled: Callable[[], bool], child: "subprocess.Popen[bytes]") -> None:
    while child.poll() is None:
        if cancelled():
            child.kill()
        time.sleep(0.1)
