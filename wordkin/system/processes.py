"""How Wordkin's own processes start, share the machine and end. None of this is done to a program that imports it."""

import atexit
import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from wordkin.system.cores import cores

QUERY_MARK = "_WORDKIN_QUERY_MARK"  # the variable that names a file whose time is that of this machine's last query
_SPARE_FOR = 10  # seconds after it
_JOB_NICENESS = 5  # a quarter of a core that it shares with a busy process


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
    """Lowers the priority of this thread and of those that it starts, and spares a core while queries come in.

    At idle priority a job would starve on a busy machine. At any other, a server's waking thread can wait
    milliseconds for the job's time slice to end, unless there is a core that the job keeps off.
    """
    os.nice(_JOB_NICENESS)
    mark = os.environ.get(QUERY_MARK)
    if mark and hasattr(os, "sched_setaffinity") and len(allowed := os.sched_getaffinity(0)) > 1:
        cores()  # it is cached, and must count them all
        threading.Thread(target=_spare_a_core, args=(mark, allowed), daemon=True).start()


def _spare_a_core(mark: str, allowed: set[int]) -> None:
    was_sparing = False
    while True:
        is_sparing = False
        with suppress(OSError):
            is_sparing = time.time() - os.stat(mark).st_mtime < _SPARE_FOR
        if is_sparing != was_sparing:
            for thread in os.listdir("/proc/self/task"):
                with suppress(OSError):  # it may have ended
                    os.sched_setaffinity(int(thread), allowed - {max(allowed)} if is_sparing else allowed)
        was_sparing = is_sparing
        time.sleep(0.05)
