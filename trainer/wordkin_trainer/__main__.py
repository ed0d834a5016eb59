"""The child process of `wordkin.store.trainer_process`: python -m wordkin_trainer"""

import gc
import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

from wordkin.errors import WordkinError, as_document, system_errors
from wordkin.store.trainer_process import Progress
from wordkin.system.processes import exit_with_parent, trim_start_and_exit

_REPORT_EVERY = 0.1  # seconds


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    pipe = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # so that what a library prints can't be taken for a message
    last = ("", 0.0)

    def send(**message: Any) -> None:
        try:
            print(json.dumps(message), file=pipe, flush=True)
        except BrokenPipeError:
            os._exit(1)

    def report(progress: Progress) -> None:
        nonlocal last
        if progress["stage"] != last[0] or time.monotonic() - last[1] > _REPORT_EVERY:
            last = progress["stage"], time.monotonic()
            send(progress=progress)

    trim_start_and_exit()
    gc.disable()  # importing makes no garbage
    # They follow the two lines above, which spare them SciPy and the collector.
    from wordkin.store.registry import Store  # noqa: PLC0415
    from wordkin_trainer.engines.engine import gpu_errors  # noqa: PLC0415
    from wordkin_trainer.run import run  # noqa: PLC0415

    gc.freeze()
    gc.enable()
    if not (order := sys.stdin.readline()):
        return
    root, workspace = json.loads(order)
    exit_with_parent()
    try:
        with system_errors(), gpu_errors():
            send(published=run(Store(root), Path(workspace), report))
    except WordkinError as error:
        send(error=as_document(error))


if __name__ == "__main__":
    main()
