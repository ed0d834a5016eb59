"""How Wordkin's own processes start, share the machine and end. None of this is done to a program that imports it."""

import atexit
import gc
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress


class _WithoutUnusedPackages:
    """Numba would load SciPy only to offer its BLAS, and Arrow would load pandas only to know its types."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in ("scipy", "pandas"):
            raise ModuleNotFoundError(f"Wordkin's own processes don't load {name}.", name=name)


def trim_start_and_exit() -> None:
    """Most of a small command's time goes in starting and ending its process."""
    sys.meta_path.insert(0, _WithoutUnusedPackages())
    atexit.register(gc.freeze)  # or Python looks through every module for garbage as it exits


def exit_with_parent(wait: Callable[[], object] = lambda: os.read(0, 1)) -> None:
    """For a child whose parent holds the other end of its stdin, which closes however the parent ends."""

    def watch() -> None:
        wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def yield_to_serving() -> None:
    """Lowers the priority of this thread, and of those that it starts."""
    os.nice(19)
    if hasattr(os, "SCHED_IDLE"):  # a waking server thread then takes the core at once, and not at the next time slice
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
