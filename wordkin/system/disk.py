"""Writes that survive a crash, and maps of files."""

import errno
import fcntl
import mmap
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000 if sys.platform == "linux" else 0)  # named from Python 3.13 on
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


def map_file(file: IO[bytes]) -> memoryview:
    """It is copied on write: torch ignores NumPy's read-only flag, and a write to a read-only map kills the process.

    No memory is reserved for such copies, so the file may be larger than the machine's.
    """
    try:
        return memoryview(mmap.mmap(file.fileno(), 0, flags=mmap.MAP_PRIVATE | _NO_RESERVE))
    except OSError as error:
        if error.errno != errno.ENOMEM:
            raise
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))  # the system won't overcommit


def open_unlinked(path: Path, buffering: int = -1) -> IO[bytes]:
    """Opens a stored file to read. A link is an error, as one that came with a backup could lead to any file."""
    return open(path, "rb", buffering, opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW))


def read_unlinked(path: Path) -> bytes:
    with open_unlinked(path) as file:
        return file.read()
