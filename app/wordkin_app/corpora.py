"""The corpora folder: the only files that a request can name."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path

from typing_extensions import TypedDict

from wordkin.errors import BadInput, NotFound
from wordkin.store.run_request import corpus_files

_NAME = re.compile(r"[^./\\\x00-\x1f\x7f][^/\\\x00-\x1f\x7f]*")


class Corpus(TypedDict):
    name: str
    bytes: int
    modified: str


class Corpora:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def place(self, name: str) -> Path:
        if not _NAME.fullmatch(name) or len(name.encode()) > 200:
            raise BadInput(
                f"{name[:80]!r} can't name a corpus. Give a file's name in the corpora folder, with no path."
            )
        return self.folder / name

    def _holds(self, path: Path) -> bool:
        return os.path.isfile(path) and path.resolve().parent == self.folder

    def find(self, name: str) -> Path:
        if not self._holds(path := self.place(name)):
            names = ", ".join(corpus["name"] for corpus in self.listing()[:20]) or "nothing"
            raise NotFound(
                f"The corpora folder has no file {name!r} (links that lead out of it don't count). It has: {names}."
            )
        return path

    def files(self, name: str) -> dict[str, Path]:
        """The file of that name, or those in the folder of that name, by their names in the corpora folder."""
        if not (path := self.place(name)).is_dir() or path.is_symlink():
            return {name: self.find(name)}
        inside = [file for file in corpus_files([path]) if file.resolve().is_relative_to(self.folder)]
        if not inside:
            raise BadInput(
                f"The folder {name!r} holds no files (links that lead out of the corpora folder don't count)."
            )
        return {file.relative_to(self.folder).as_posix(): file for file in inside}

    def describe(self, name: str) -> Corpus:
        status = self.find(name).stat()
        modified = datetime.fromtimestamp(status.st_mtime, UTC).isoformat(timespec="seconds")
        return Corpus(name=name, bytes=status.st_size, modified=modified)

    def listing(self) -> list[Corpus]:
        paths = sorted(
            path for path in self.folder.glob("*") if path.name.isprintable() and len(path.name.encode()) <= 200
        )
        return [self.describe(path.name) for path in paths if _NAME.fullmatch(path.name) and self._holds(path)]
