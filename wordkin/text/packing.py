"""Opens files, whatever they are packed in, and packs what is written: gz, bz2, xz, zstd, zip and tar.

The content tells how a file is packed, and not its name. Nothing is extracted, so a member's name is only a label.
"""

import errno
import io
import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from wordkin.errors import BadInput, WordkinError
from wordkin.system.limits import check_unpacked

BLOCK = 1 << 22
# By xopen's name for each, which is also its suffix. A zstd file may open with a frame that is to be skipped.
_COMPRESSIONS = {"gz": rb"\x1f\x8b", "bz2": rb"BZh[1-9]1AY&SY", "xz": rb"\xfd7zXZ", "zst": rb"\(\xb5/\xfd|[P-_]\*M\x18"}
_ZIP, _TAR = rb"PK\x03\x04|PK\x05\x06", rb"(?s:.{257})ustar(\x0000|  \x00)"
_MARKERS = re.compile(
    r"_(SUCCESS|(started|committed)_\w+|(common_)?metadata|temporary)|.*_\$folder\$"
)  # Spark's, Hive's
_HEAD = 512  # bytes, which hold any of those


class Member(NamedTuple):
    """One file's contents, unpacked. It can be read until the next member is asked for."""

    name: str
    stream: io.BufferedReader
    bytes_read: Callable[[], int]  # of the file on disk, for progress
    is_workbook: bool = False  # an .xlsx file, which is a zip that is not opened here

    @property
    def suffix(self) -> str:
        suffixes = [suffix for suffix in PurePosixPath(self.name.lower()).suffixes if suffix[1:] not in _COMPRESSIONS]
        return suffixes[-1] if suffixes else ""

    def starts_with(self, pattern: bytes) -> bool:
        with unpacking(self.name):
            return bool(re.match(pattern, self.stream.peek(_HEAD)))

    def blocks(self) -> Iterator[bytes]:
        with unpacking(self.name):
            total = 0
            while block := self.stream.read(BLOCK):
                check_unpacked(self.name, total := total + len(block))
                yield block


def hidden(parts: Iterable[str]) -> bool:
    return any((part[:1] == "." and part != "..") or part == "__MACOSX" or _MARKERS.fullmatch(part) for part in parts)


def files_in(folder: Path) -> list[Path]:
    """At any depth, but for hidden ones."""
    files = [
        path for path in sorted(folder.rglob("*")) if path.is_file() and not hidden(path.relative_to(folder).parts)
    ]
    if not files:
        raise BadInput(f"The folder {folder} holds no files.")
    return files


def require_file(path: Path) -> None:
    if not os.path.isfile(path):
        raise BadInput(
            f"{path} is not a regular file." if os.path.exists(path) else f"{str(path)[:200]} does not exist."
        )


def members(path: Path, name: str | None = None) -> Generator[Member, None, None]:
    """The file itself, or each file of a folder, a zip or a tar."""
    name = name or str(path)
    if os.path.isdir(path):
        for inside in files_in(path):
            yield from members(inside, f"{name}/{inside.relative_to(path)}")
        return
    require_file(path)
    with path.open("rb") as file, unpacking(name):
        whole = _decompressed(Member(name, file, file.tell))
        if whole.starts_with(_ZIP):
            yield from map(_decompressed, _zip_members(whole))
        elif whole.starts_with(_TAR):
            yield from map(_decompressed, _tar_members(whole))
        else:
            yield whole


def _zip_members(whole: Member) -> Iterator[Member]:
    with zipfile.ZipFile(whole.stream) as archive:
        check_unpacked(whole.name, sum(entry.file_size for entry in archive.infolist()))
        if "xl/workbook.xml" in archive.namelist():
            whole.stream.seek(0)
            yield whole._replace(is_workbook=True)
            return
        if "[Content_Types].xml" in archive.namelist() or "mimetype" in archive.namelist():
            raise BadInput(f"{whole.name} is an office document. Save it as plain text, CSV or .xlsx.")
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
            if entry.flag_bits & 1:
                raise BadInput(f"{whole.name} is protected by a password. Unpack it first.")
            if not entry.is_dir() and not hidden(PurePosixPath(entry.filename).parts):
                with archive.open(entry) as stream:
                    yield whole._replace(name=f"{whole.name}/{entry.filename}", stream=_buffered(stream))


def _tar_members(whole: Member) -> Iterator[Member]:
    """In the archive's order, because a compressed one can only be read forwards. Links are passed over."""
    with tarfile.open(fileobj=whole.stream, mode="r:") as archive:
        total = 0
        for entry in archive:
            check_unpacked(whole.name, total := total + entry.size)
            if entry.isfile() and not hidden((path := PurePosixPath(entry.name)).parts):
                yield whole._replace(name=f"{whole.name}/{path}", stream=_buffered(archive.extractfile(entry)))
        # tarfile takes a header that is cut short for the archive's end, which is a block of zeros.
        if whole.stream.tell() < archive.offset + tarfile.BLOCKSIZE:
            raise EOFError("it has no end mark")
        while whole.stream.read(BLOCK):  # a compression's checksum comes last
            check_unpacked(whole.name, total := total + BLOCK)


def _buffered(stream: Any) -> io.BufferedReader:
    """So that a peek sees a whole head, whatever the stream."""
    return io.BufferedReader(stream)


def _decompressed(member: Member) -> Member:
    for compression, magic in _COMPRESSIONS.items():
        if member.starts_with(magic):
            return member._replace(stream=_buffered(_xopen(member.stream, "rb", compression)))
    return member


def compression_of(path: Path) -> str | None:
    """What a file that is to be written asks for by its name."""
    return suffix if (suffix := path.suffix.lower()[1:]) in _COMPRESSIONS else None


def compressing(file: IO[bytes], compression: str | None) -> AbstractContextManager[IO[bytes]]:
    return _xopen(file, "wb", compression) if compression else nullcontext(file)


def _xopen(file: Any, mode: Any, compression: str) -> Any:
    from xopen import xopen  # noqa: PLC0415 (25 ms)

    return xopen(file, mode, format=compression, threads=0)  # no threads means no other program


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (WordkinError, MemoryError):
        raise
    except Exception as error:  # each compression has errors of its own, with no base in common
        if getattr(error, "errno", None) not in (None, errno.EINVAL):  # that is a seek to where a damaged offset points
            raise
        raise BadInput(f"{name} can't be unpacked: it is cut short or damaged ({error}).") from error
