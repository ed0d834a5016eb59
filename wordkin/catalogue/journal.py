"""A catalogue on disk: an Arrow file that never changes, and a journal of JSON lines.

The journal's first line names the Arrow file, and each further line is one change of some items. A change is one
append, and a replacement is one rename of the journal. Readers take no lock and write nothing, so they work on a
read-only volume, and from other hosts.
"""

import os
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import orjson
import pyarrow as pa
from filelock import FileLock

from wordkin.catalogue.kinds import kinds_with
from wordkin.catalogue.snapshot import Catalogue, Changes, empty_table
from wordkin.errors import BadInput, Damaged, TooLarge
from wordkin.store.registry import JOURNAL
from wordkin.store.version_folder import checksum
from wordkin.system.disk import replacing, to_disk
from wordkin.system.limits import MAX_TOKEN
from wordkin.system.pace import slow_work
from wordkin.text.lexicon import as_key

_FORMAT = 1
# Past either, the changes are merged into a new table. Every reader holds them in memory, and replays them at its start.
_MOST_CHANGES, _LONGEST_JOURNAL = 20_000, 1 << 25
_QUICK_BYTES = 1 << 14  # of the journal, which are read in well under a millisecond


class _Position(NamedTuple):
    """How far the journal has been read."""

    first_line: bytes
    end: int
    catalogue: Catalogue


class CatalogueFiles:
    """Keep one for as long as the process needs the catalogue: each read then takes in only what is new."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._journal = folder, folder / JOURNAL
        self._position: _Position | None = None

    def read(self) -> Catalogue | None:
        return position.catalogue if (position := self._catch_up()) else None

    def verify(self) -> None:
        """Tests the checksum of the table that was last read."""
        if self._position:
            header = orjson.loads(self._position.first_line)
            with suppress(FileNotFoundError):  # it has just been replaced
                if checksum(self.folder / header["table"]) != header["crc32"]:
                    raise self._damaged("its table does not match its checksum")

    def forget_replaced(self) -> bool:
        """Whether the table that was last read has been replaced or removed. It is then let go, which frees its disk space."""
        position = self._position
        if position and (self.folder / orjson.loads(position.first_line)["table"]).exists():
            return False
        self._position = None
        return True

    def _catch_up(self) -> _Position | None:
        try:
            with open(self._journal, "rb", buffering=512) as journal:  # opening it makes NFS look for changes
                position = self._position = self._read_on(journal, self._position)
                return position
        except (FileNotFoundError, NotADirectoryError):
            self._position = None
            return None
        except (ValueError, LookupError, TypeError, AttributeError, pa.ArrowException):
            raise self._damaged("its files can't be read") from None

    def _read_on(self, journal: IO[bytes], position: _Position | None) -> _Position:
        first_line = journal.readline()
        if not position or position.first_line != first_line:
            slow_work()
            try:
                position = _Position(first_line, len(first_line), self._open_table(orjson.loads(first_line)))
            except FileNotFoundError:
                with open(self._journal, "rb") as newer:  # it may have been replaced in this moment
                    if newer.readline() == first_line:
                        raise self._damaged("its table is missing") from None
                    newer.seek(0)
                    return self._read_on(newer, None)
        if (size := os.fstat(journal.fileno()).st_size) == position.end:
            return position
        if size < position.end:  # it was restored from a backup
            journal.seek(0)
            return self._read_on(journal, None)
        if size - position.end > _QUICK_BYTES:
            slow_work()
        journal.seek(position.end)
        *lines, _unfinished = journal.read().split(b"\n")
        end = position.end + sum(map(len, lines)) + len(lines)
        return _Position(first_line, end, position.catalogue.changed(map(orjson.loads, lines))) if lines else position

    def _open_table(self, header: dict[str, Any]) -> Catalogue:
        if header["format"] > _FORMAT:
            raise Damaged(f"The catalogue of {self.folder.parent.name} is from a newer Wordkin. Upgrade to open it.")
        if not re.fullmatch(r"\w+\.arrow", header["table"]):
            raise ValueError
        return Catalogue(read_table(self.folder / header["table"]))

    def _damaged(self, cause: str) -> Damaged:
        return Damaged(f"The catalogue of {self.folder.parent.name} is damaged: {cause}. Restore it, or load it again.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock", poll_interval=0.002):
            yield

    def replace(self, table: pa.RecordBatch) -> None:
        with self.locked():
            self._replace(table)

    def _replace(self, table: pa.RecordBatch) -> None:
        name = f"{secrets.token_hex(8)}.arrow"
        write_table(self.folder / name, table)
        with replacing(self._journal) as journal:
            journal.write(
                orjson.dumps({"format": _FORMAT, "table": name, "crc32": checksum(self.folder / name)}) + b"\n"
            )
        self._remove_tables(but=name)

    def _remove_tables(self, but: str = "") -> None:
        """With whatever a writer that was killed has left."""
        for path in [*self.folder.glob("*.arrow"), *self.folder.glob(".*.partial")]:
            if path.name != but:
                path.unlink(missing_ok=True)

    def remove(self) -> None:
        with self.locked():
            self._journal.unlink(missing_ok=True)
            to_disk(self.folder)
            self._remove_tables()

    def change(self, items: Mapping[Any, Mapping[str, Any] | None]) -> None:
        """All of the changes or none. An item keeps the fields that aren't given, and None in its place removes it."""
        with self.locked():
            position = self._catch_up()
            before = position.catalogue if position else Catalogue(empty_table())
            line = _as_line(_whole_items(before, items))
            if not position or len(before.history) + len(items) > _MOST_CHANGES or position.end > _LONGEST_JOURNAL:
                return self._replace(before.changed([orjson.loads(line)]).merged())
            with open(self._journal, "r+b") as journal:
                journal.truncate(position.end)  # a writer that was killed may have left part of a line
                journal.seek(position.end)
                journal.write(line)
                journal.flush()
                os.fsync(journal.fileno())
        return None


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
            kinds = kinds_with(kinds, key, dict(fields))
            had = {name: value for name, value in (catalogue.get(key) or {}).items() if value is not None}
            changes[key] = had | dict(fields)
        else:
            raise BadInput(f'Item {key[:60]!r} takes its fields by name, as {{"price": 5}}, or null to remove it.')
    return changes


def _as_line(changes: Changes) -> bytes:
    try:
        return orjson.dumps(changes, option=orjson.OPT_SERIALIZE_NUMPY) + b"\n"
    except TypeError as error:
        raise BadInput(f"The items can't be stored: {error}.") from None


def write_table(path: Path, table: pa.RecordBatch) -> None:
    with replacing(path, mode=0o444) as file, pa.ipc.new_file(file, table.schema) as writer:
        writer.write_batch(table)


def read_table(path: Path) -> pa.RecordBatch:
    with pa.memory_map(str(path)) as file:
        table = pa.ipc.open_file(file).get_batch(0)
    table.validate(full=True)  # or a damaged file could crash the process
    return table
