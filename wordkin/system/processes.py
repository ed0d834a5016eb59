"""How Wordkin's own processes start, share the machine and end. None of this is done to a program that imports it."""

import atexit
import gc
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


class _WithoutUnusedPackages(PathFinder):
    """Numba would load SciPy only to offer its BLAS, and Arrow would load pandas only to know its types.

    In place of Python's own finder, it makes them look uninstalled, both to `import` and to `find_spec`.
    """

    @classmethod
    def find_spec(
        cls, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return None if fullname in ("scipy", "pandas") else super().find_spec(fullname, path, target)


def trim_start_and_exit() -> None:
    """Most of a small command's time goes in starting and ending its process."""
    sys.meta_path[:] = [_WithoutUnusedPackages if finder is PathFinder else finder for finder in sys.meta_path]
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
