"""Remembers which files of a version have had their checksums tested, so that a large version still loads at once.

A seal names each file's inode and change time. No copy keeps those and no write leaves them, so a version that was
restored, moved or touched is tested again. A seal is only ever a short cut: without one, a load tests everything.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from wordkin.store.disk import replacing

Fingerprint = dict[str, list[int]]


def fingerprint(folder: Path) -> Fingerprint:
    with os.scandir(folder) as entries:
        statuses = {entry.name: entry.stat(follow_symlinks=False) for entry in entries}
    return {name: [file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns] for name, file in statuses.items()}


def _path(folder: Path) -> Path:
    """Outside the version's folder, which never changes."""
    return folder.with_name(".verified") / f"{folder.name}.json"


def is_sealed(folder: Path, files: Fingerprint) -> bool:
    with suppress(OSError, ValueError):
        return bool(json.loads(_path(folder).read_bytes()) == files)
    return False


def write_seal(folder: Path, files: Fingerprint) -> None:
    with suppress(OSError):  # the store may be read-only
        _path(folder).parent.mkdir(exist_ok=True)
        with replacing(_path(folder), sync=False) as file:
            file.write(json.dumps(files).encode())


def remove_seal(folder: Path) -> None:
    with suppress(OSError):
        _path(folder).unlink()
