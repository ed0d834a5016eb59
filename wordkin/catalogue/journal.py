"""A catalogue on disk: an Arrow file that never changes, and a journal of JSON lines, each with its checksum.

The journal's first line names the Arrow file, and each further line is one change of some items. A change is one
append, and a replacement is one rename of the journal. Readers take no lock and need write nothing, so they work on a
read-only volume, and from other hosts.
"""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import orjson
import pyarrow as pa
from filelock import FileLock

from wordkin.catalogue import JOURNAL, REMOVED
from wordkin.catalogue.kinds import check_fields, kinds_with
from wordkin.catalogue.snapshot import Catalogue, Changes, empty_table
from wordkin.errors import BadInput, Damaged, TooLarge
from wordkin.system.checksums import Seal, checksum, fingerprint, parse_checked, with_checksum
from wordkin.system.disk import open_unlinked, replacing, to_disk
from wordkin.system.limits import MAX_TOKEN
from wordkin.text.keys import as_key

_FORMAT = 2  # in format 1, a line has no checksum and is the changed items alone
# Past either, the changes are merged into a new table. Every reader holds them in memory, and replays them at its start.
_MOST_CHANGES, _LONGEST_JOURNAL = 20_000, 1 << 25
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, pa.ArrowException)


class _Position(NamedTuple):
    """How far the journal has been read."""

    first_line: bytes
    header: dict[str, Any]
    end: int
    catalogue: Catalogue


class StoredJournal(NamedTuple):
    header: bytes  # its first line
    changes: bytes  # the other lines
    table: str  # the file's name
    table_size: int
    crc32: int  # of the table


class Journal:
    """Keep one for as long as the process needs the catalogue: each read then takes in only what is new."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / JOURNAL
        self._position: _Position | None = None

    def read(self, verify: bool = False) -> Catalogue | None:
        """With `verify`, every checksum is tested even if it has passed before."""
        position = self._catch_up(None if verify else self._position, verify)
        return position.catalogue if position else None

    def unchanged(self) -> Catalogue | None:
        """What was last read, if that is still all there is. It reads one line."""
        with suppress(OSError):
            if position := self._position:
                with open_unlinked(self._path, buffering=512) as journal:  # opening it makes NFS look for changes
                    if journal.readline() == position.first_line and os.fstat(journal.fileno()).st_size == position.end:
                        return position.catalogue
        return None

    def forget_replaced(self) -> Catalogue | None:
        """What was last read, unless its table has gone. It is then let go, which frees its disk space."""
        if (position := self._position) and (self.folder / position.header["table"]).exists():
            return position.catalogue
        self._position = None
        return None

    def _catch_up(self, position: _Position | None, verify: bool = False) -> _Position | None:
        try:
            with open_unlinked(self._path, buffering=512) as journal:
                position = self._position = self._read_on(journal, position, verify)
                return position
        except (FileNotFoundError, NotADirectoryError):
            self._position = None
            return None
        except _UNREADABLE:
            raise self._damaged("its files can't be read") from None

    def _read_on(self, journal: IO[bytes], position: _Position | None, verify: bool) -> _Position:
        first_line = journal.readline()
        size = os.fstat(journal.fileno()).st_size
        if not position or position.first_line != first_line or size < position.end:
            header = self._header(first_line)
            try:
                table = self._open_table(header, verify)
            except FileNotFoundError:
                with open_unlinked(self._path) as newer:  # it may have been replaced in this moment
                    if newer.readline() == first_line:
                        raise self._damaged("its table is missing") from None
                    newer.seek(0)
                    return self._read_on(newer, None, verify)
            position = _Position(first_line, header, len(first_line), Catalogue(table, header.get("kinds")))
        if size == position.end:
            return position
        journal.seek(position.end)
        *lines, unfinished = journal.read().split(b"\n")
        with suppress(ValueError):  # a writer that was killed leaves the start of a line, and never more than a line
            _parse_change(unfinished[:-1], position.header)
            raise self._damaged("its last change does not end in a line feed")
        catalogue = position.catalogue.changed(_parse_change(line, position.header) for line in lines)
        end = position.end + sum(map(len, lines)) + len(lines)
        return position._replace(end=end, catalogue=catalogue) if lines else position

    def _header(self, line: bytes) -> dict[str, Any]:
        header = parse_checked(line.removesuffix(b"\n"), is_required=lambda found: found["format"] == _FORMAT)
        if header["format"] > _FORMAT:
            raise Damaged(f"The catalogue of {self.folder.parent.name} is from a newer Wordkin. Upgrade to open it.")
        if not re.fullmatch(r"\w+\.arrow", header["table"]) or (self.folder / header["table"]).is_symlink():
            raise ValueError("its table is no file of its own")
        return header

    def _open_table(self, header: dict[str, Any], verify: bool) -> pa.RecordBatch:
        path = self.folder / header["table"]

        def test() -> None:
            if checksum(path) != header["crc32"]:
                raise self._damaged("its table does not match its checksum")

        self._seal.ensure(fingerprint({path.name: path.stat()}), test, again=verify)
        return read_table(path)

    @property
    def _seal(self) -> Seal:
        return Seal.beside(self.folder)

    def _damaged(self, cause: str) -> Damaged:
        return Damaged(f"The catalogue of {self.folder.parent.name} is damaged: {cause}. Restore it, or load it again.")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock", poll_interval=0.002):
            yield

    def replace(self, table: pa.RecordBatch) -> None:
        with self._locked():
            self._replace(table)

    def _replace(self, table: pa.RecordBatch) -> None:
        path = self.folder / f"{secrets.token_hex(8)}.arrow"
        write_table(path, table)
        self._start_journal(path, _as_line({"format": _FORMAT, "table": path.name, "crc32": checksum(path)}))

    def _start_journal(self, table: Path, lines: bytes) -> None:
        with replacing(self._path) as journal:
            journal.write(lines)
        self._seal.write(fingerprint({table.name: table.stat()}))
        (self.folder / REMOVED).unlink(missing_ok=True)
        self._remove_tables(but=table.name)

    def _remove_tables(self, but: str = "") -> None:
        """With whatever a writer that was killed has left."""
        for path in [*self.folder.glob("*.arrow"), *self.folder.glob(".*.partial")]:
            if path.name != but:
                path.unlink(missing_ok=True)

    def remove(self) -> None:
        """It leaves a mark, so that no restore takes the catalogue for lost."""
        with self._locked():
            (self.folder / REMOVED).touch()
            self._path.unlink(missing_ok=True)
            to_disk(self.folder)
            self._remove_tables()

    def change(self, items: Mapping[Any, Mapping[str, Any] | None]) -> None:
        """All of the changes or none. An item keeps the fields that aren't given, and None in its place removes it."""
        with self._locked():
            position = self._catch_up(self._position)
            before = position.catalogue if position else Catalogue(empty_table())
            line = _as_line({"items": _whole_items(before, items)})
            if (
                not position
                or position.header["format"] < _FORMAT
                or position.end > _LONGEST_JOURNAL
                or len(before.history) + len(items) > _MOST_CHANGES
            ):
                return self._replace(before.changed([orjson.loads(line)["items"]]).merged())
            return self._append(position.end, line)

    def _append(self, end: int, lines: bytes) -> None:
        with open(self._path, "r+b") as journal:
            journal.truncate(end)  # a writer that was killed may have left part of a line
            journal.seek(end)
            journal.write(lines)
            journal.flush()
            os.fsync(journal.fileno())

    def stored(self, verify: bool = False) -> StoredJournal | None:
        """What `read` gives, as the bytes that a backup copies."""
        while position := self._catch_up(None if verify else self._position, verify):
            with suppress(FileNotFoundError), open_unlinked(self._path) as journal:
                if journal.readline() == position.first_line:  # or it was replaced in this moment
                    table = position.header["table"]
                    return StoredJournal(
                        header=position.first_line,
                        changes=journal.read(position.end - len(position.first_line)),
                        table=table,
                        table_size=(self.folder / table).stat().st_size,
                        crc32=position.header["crc32"],
                    )
            self._position = None
        return None

    def install(self, first_line: bytes, changes: bytes, write: Callable[[Path], None], *, is_mirror: bool) -> None:
        """Becomes a copy of another. `write` is called for its table, unless that is here already.

        A mirror, which nothing else changes, appends what it lacks, so that its readers take in only that.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / ".copied").touch()  # should the copy fail, a folder with only a lock would read as a deletion
        with self._locked():
            header, present = self._header_of_copy(first_line), None
            with suppress(Damaged):
                present = self.stored()
            is_same_start = present is not None and present.header == first_line
            if is_mirror and present and is_same_start and changes.startswith(present.changes):
                return self._append(len(first_line) + len(present.changes), changes[len(present.changes) :])
            self._ensure_table(header, write)
            if is_same_start or not is_mirror:  # a first line of its own tells readers to start again
                first_line = _as_line(header | {"copy": secrets.token_hex(8)})
            return self._start_journal(self.folder / header["table"], first_line + changes)

    def repair(self, first_line: bytes, write: Callable[[Path], None]) -> bool:
        """Where only its table is damaged, and a copy with that first line has it, its own later changes stay."""
        with self._locked(), suppress(Damaged, *_UNREADABLE):
            header = self._header_of_copy(first_line)
            with open_unlinked(self._path) as journal:
                is_same_table = self._header(journal.readline())["table"] == header["table"]
            if is_same_table:
                self._ensure_table(header, write)
                return self.read(verify=True) is not None
        with suppress(FileNotFoundError):  # it may still tell someone what the later changes were
            shutil.copy(self._path, self.folder / f"{JOURNAL}.damaged", follow_symlinks=False)
        return False

    def _header_of_copy(self, first_line: bytes) -> dict[str, Any]:
        try:
            return self._header(first_line)
        except _UNREADABLE:
            raise self._damaged("the first line of its copy can't be read") from None

    def _ensure_table(self, header: dict[str, Any], write: Callable[[Path], None]) -> None:
        path = self.folder / header["table"]
        if not path.exists() or checksum(path) != header["crc32"]:
            write(path)
            if checksum(path) != header["crc32"]:
                raise self._damaged("the table of its copy does not match its checksum")


def _parse_change(line: bytes, header: dict[str, Any]) -> Changes:
    return orjson.loads(line) if header["format"] < _FORMAT else parse_checked(line, lambda _: True)["items"]


def _as_line(document: Mapping[str, Any]) -> bytes:
    try:
        return with_checksum(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)) + b"\n"
    except TypeError as error:
        raise BadInput(f"The items can't be stored: {error}.") from None


def _whole_items(catalogue: Catalogue, items: Mapping[Any, Mapping[str, Any] | None]) -> Changes:
    changes: dict[str, dict[str, Any] | None] = {}
    kinds = catalogue.kinds
    for given, fields in items.items():
        if not (key := as_key(given)).strip() or "\0" in key:
            raise BadInput(f"{key!r:.60} can't be an item's key.")
        if len(key) > MAX_TOKEN:
            raise TooLarge(f"A key has {len(key):,} characters, and the limit is {MAX_TOKEN:,}.")
        if fields is None:
            changes[key] = None
        elif isinstance(fields, Mapping):
            check_fields(kinds, key, dict(fields))
            kinds = kinds_with(kinds, dict(fields))
            had = {name: value for name, value in (catalogue.get(key) or {}).items() if value is not None}
            changes[key] = had | dict(fields)
        else:
            raise BadInput(f'Item {key[:60]!r} takes its fields by name, as {{"price": 5}}, or null to remove it.')
    return changes


def write_table(path: Path, table: pa.RecordBatch) -> None:
    with replacing(path, mode=0o444) as file, pa.ipc.new_file(file, table.schema) as writer:
        writer.write_batch(table)


def read_table(path: Path) -> pa.RecordBatch:
    with pa.memory_map(str(path)) as file:
        table = pa.ipc.open_file(file).get_batch(0)
    table.validate(full=True)  # or a damaged file could crash the process
    return table
