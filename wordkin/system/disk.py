"""Writes that survive a crash."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

SETTLED = 2  # seconds after which a new file or folder has surely been locked by its maker


def to_disk(path: Path) -> None:
    """Syncs a file or a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move_in(source: Path, path: Path) -> None:
    """Makes a finished file read-only, and part of a folder that is not yet in use."""
    shutil.move(source, path)
    path.chmod(path.stat().st_mode & 0o444)
    to_disk(path)


@contextmanager
def replacing(path: Path, mode: int = 0o666, sync: bool = True) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` when it is complete, and leaves nothing if it isn't."""
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with suppress(OSError):  # a file system may have no locks
                fcntl.flock(file, fcntl.LOCK_EX)  # which tells `remove_abandoned` that its writer lives
            yield file
            file.flush()
            if sync:
                os.fsync(file.fileno())
            partial.replace(path)
        if sync:
            to_disk(path.parent)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def remove_abandoned(folder: Path) -> None:
    """Removes the files that `replacing` was writing there when its process was killed."""
    with suppress(OSError):
        for path in folder.glob(f".{'[0-9a-f]' * 16}.partial"):
            with suppress(OSError), path.open("rb") as file:
                if time.time() - os.fstat(file.fileno()).st_mtime > SETTLED:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    path.unlink()
