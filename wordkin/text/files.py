"""Opens files, whatever they are packed in, and decodes them."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

import webencodings

from wordkin.errors import BadInput
from wordkin.system.limits import check_unpacked

BLOCK = 1 << 22
_PACKED: dict[bytes, Callable[[IO[bytes]], Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
_PACKED |= {b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)}
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz")


class Member(NamedTuple):
    """One file's contents, unpacked."""

    name: str
    stream: IO[bytes]
    bytes_read: Callable[[], int]  # of the file on disk, for progress

    @property
    def suffix(self) -> str:
        suffixes = [suffix for suffix in PurePosixPath(self.name.lower()).suffixes if suffix not in _PACKED_SUFFIXES]
        return suffixes[-1] if suffixes else ""

    @property
    def is_parquet(self) -> bool:
        return self.suffix == ".parquet" or self.stream.peek(5).startswith(b"PAR1\x15")  # type: ignore[attr-defined]

    def blocks(self) -> Iterator[bytes]:
        with _unpacking(self.name):
            total = 0
            while block := self.stream.read(BLOCK):
                check_unpacked(self.name, total := total + len(block))
                yield block


def hidden(parts: Iterable[str]) -> bool:
    return any((part.startswith(".") and part != "..") or part == "__MACOSX" for part in parts)


def require_file(path: Path) -> None:
    if not os.path.isfile(path):
        raise BadInput(
            f"{path} is not a regular file." if os.path.exists(path) else f"{str(path)[:200]} does not exist."
        )


def members(path: Path, name: str | None = None) -> Iterator[Member]:
    """The file itself, or each file of a zip. Nothing is extracted, so a member's name is only ever a label."""
    require_file(path)
    name = name or str(path)
    with path.open("rb") as file, _unpacking(name):
        if not file.peek(4).startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield Member(name, _unpacked(file), file.tell)
            return
        with zipfile.ZipFile(file) as archive:
            if "[Content_Types].xml" in archive.namelist() or "mimetype" in archive.namelist():
                raise BadInput(f"{name} is an office document. Save it as plain text or CSV.")
            check_unpacked(name, sum(entry.file_size for entry in archive.infolist()))
            for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
                if entry.flag_bits & 1:
                    raise BadInput(f"{name} is protected by a password. Unpack it first.")
                if not entry.is_dir() and not hidden(PurePosixPath(entry.filename).parts):
                    with archive.open(entry) as stream:
                        yield Member(f"{name}/{entry.filename}", _unpacked(stream), file.tell)


def _unpacked(stream: Any) -> IO[bytes]:
    start = stream.peek(10)
    return next((unpack(stream) for magic, unpack in _PACKED.items() if start.startswith(magic)), stream)


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, NotImplementedError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        if getattr(error, "errno", None):
            raise
        raise BadInput(f"{name} can't be unpacked: it is cut short or damaged ({error}).") from error


def decode(name: str, blocks: Iterable[bytes], encoding: str = "utf-8", errors: str = "strict") -> Iterator[str]:
    """Blocks of text, in which every line end is a line feed. A byte-order mark overrules `encoding`."""
    line, newlines = 1, io.IncrementalNewlineDecoder(None, translate=True)
    try:
        for raw in webencodings.iter_decode(blocks, webencodings.Encoding(encoding, codecs.lookup(encoding)), errors)[
            0
        ]:
            text = newlines.decode(raw)
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise BadInput(f"{name}, line {line}: a NUL byte. This is not text, or `encoding` must name its kind.")
            line += text.count("\n")
            yield text
    except UnicodeDecodeError as error:
        line += newlines.decode(error.object[: error.start].decode(error.encoding, "replace"), True).count("\n")
        raise BadInput(
            f"{name}, line {line}: byte 0x{error.object[error.start]:02x} is not {error.encoding} text. "
            "If the file is text, name its `encoding`, such as cp1252 or cp949."
        ) from None
    yield newlines.decode("", True)


def lines(blocks: Iterable[str]) -> Iterator[str]:
    """Whole lines, each with its line feed."""
    rest: list[str] = []
    for block in blocks:
        head, newline, tail = block.rpartition("\n")
        if newline:
            yield from io.StringIO("".join([*rest, head, newline]))
            rest.clear()
        rest.append(tail)
    if any(rest):
        yield "".join(rest)


def read_text(path: Path) -> str:
    return "".join(block for member in members(path) for block in decode(member.name, member.blocks()))
