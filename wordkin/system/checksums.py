"""Tells when what is stored has changed: JSON that carries its own checksum, and seals on files that have been tested.

A seal lets a large file load at once. It names the file's inode and change time. No copy keeps those and no write leaves
them, so a file that was restored, moved or touched is tested again. Without its seal, a file is only tested again.
"""

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from wordkin.system.disk import replacing

Fingerprint = dict[str, list[int]]
_OPENING = re.compile(rb'\{"checksum": "([0-9a-f]{8})",')


def checksum(path: Path) -> int:
    return crc32(np.memmap(path, mode="r").data) if path.stat().st_size else 0


def with_checksum(text: bytes) -> bytes:
    """A JSON object, with a first field that is the CRC-32 of all the bytes after it."""
    return b'{"checksum": "%08x",%s' % (crc32(text[1:]), text[1:])


def parse_checked(text: bytes, is_required: Callable[[Any], bool]) -> Any:
    """Raises ValueError. Earlier formats have no checksums, so the document itself tells if one `is_required`."""
    if not (opening := _OPENING.match(text)):
        if is_required(document := json.loads(text)):
            raise ValueError("it has no checksum")
        return document
    if crc32(rest := text[opening.end() :]) != int(opening[1], 16):
        raise ValueError("it does not match its checksum")
    return json.loads(b"{" + rest)


def fingerprint(files: Mapping[str, os.stat_result]) -> Fingerprint:
    return {name: [file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns] for name, file in files.items()}


class Seal:
    def __init__(self, path: Path) -> None:
        self._path = path

    @classmethod
    def beside(cls, path: Path) -> "Seal":
        return cls(path.with_name(".verified") / f"{path.name}.json")

    def ensure(self, files: Fingerprint, test: Callable[[], None], *, again: bool = False) -> None:
        """Runs `test`, which raises, unless these very files have passed it before and it need not be run `again`."""
        with suppress(OSError, ValueError):
            if not again and json.loads(self._path.read_bytes()) == files:
                return
        try:
            test()
        except Exception:
            self.remove()
            raise
        self.write(files)

    def write(self, files: Fingerprint) -> None:
        with suppress(OSError):  # the volume may be read-only
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path, sync=False) as file:
                file.write(json.dumps(files).encode())

    def remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()
