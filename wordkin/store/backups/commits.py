"""What a commit says, how the commits of a backup are found, and how long they stay."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Self
from zlib import crc32

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from wordkin.errors import Damaged, NotFound
from wordkin.manifest import FORMAT
from wordkin.store.backups.places import Place
from wordkin.store.registry import NAME
from wordkin.store.state import State
from wordkin.system.checksums import parse_checked, with_checksum

COMMITS = ".commits"
STARTED = f"{COMMITS}/started"  # tells a first backup that was killed from one of format 2, which has no commits
NEWEST_KEPT, HOURLY_KEPT_FOR = 100, timedelta(days=7)
_PART = r"\.?\w[\w.-]*"  # which can't be `..`
Key = Annotated[str, Field(pattern=rf"^{_PART}(/{_PART})+$")]


class SavedFile(BaseModel, frozen=True):
    key: Key
    bytes: int
    crc32: int
    start: int = 0  # bytes before it in the file: in a plain store, a journal's changes follow its header

    @classmethod
    def of(cls, key: str, content: "Content", start: int = 0) -> Self:
        return cls(key=key, bytes=len(content), crc32=crc32(content), start=start)

    def matches(self, content: "Content") -> bool:
        return len(content) == self.bytes and crc32(content) == self.crc32

    @property
    def folder(self) -> str:
        return self.key.rpartition("/")[0]


Content = bytes | memoryview


class SavedVersion(BaseModel, frozen=True):
    """A version and an index are each a folder, whose manifest has the checksums of the other files."""

    manifest: SavedFile
    arrays: int  # a checksum of those checksums, which tells one version from another of the same number
    index: SavedFile | None = None


class SavedCatalogue(BaseModel, frozen=True):
    header: str  # the journal's first line
    table: SavedFile
    changes: list[SavedFile]  # the rest of the journal, in pieces


def _checked_state(state: State) -> State:
    return State.parse(state.encode(), has_version=lambda _: False)


class SavedModel(BaseModel):
    state: Annotated[State, AfterValidator(_checked_state)] = Field(default_factory=State)
    versions: dict[Annotated[int, Field(gt=0)], SavedVersion] = {}
    deleted: list[int] = []  # those of its versions that the store no longer has
    catalogue: SavedCatalogue | None = None
    catalogue_removed: bool = False  # on purpose


class Commit(BaseModel):
    format: int = FORMAT
    number: int = 0
    id: str = ""
    series: str = Field("", pattern="^[0-9a-f]*$")  # the same in all commits of one backup
    at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    is_anonymous: bool = False  # no store has a record of it: it was made of format 2, or from a read-only store
    models: dict[Annotated[str, Field(pattern=f"^{NAME}$")], SavedModel] = {}
    faults: list[str] = []  # why any part of the store is not in it

    def encode(self) -> bytes:
        return with_checksum(self.model_dump_json().encode())

    def folders(self) -> Iterator[str]:
        for model in self.models.values():
            for version in model.versions.values():
                yield from (manifest.folder for manifest in (version.manifest, version.index) if manifest)

    def files(self) -> Iterator[str]:
        """Those that are in none of its folders."""
        for model in self.models.values():
            if model.catalogue:
                yield from (file.key for file in (model.catalogue.table, *model.catalogue.changes))


def _name(number: int) -> str:
    return f"{number:012}.json"


def commit_key(number: int) -> str:
    return f"{COMMITS}/{_name(number)}"


def commit_numbers(place: Place, since: int = 1) -> list[int]:
    names = place.names(COMMITS, after=_name(since - 1) if since > 1 else "")
    return sorted(int(name[:12]) for name in names if re.fullmatch(r"\d{12}\.json", name))


def read_commit(place: Place, number: int) -> Commit:
    try:
        document = parse_checked(b"".join(place.read(commit_key(number))), is_required=lambda _: True)
        if document["format"] > FORMAT:
            raise Damaged(f"The backup in {place.url} is from a newer Wordkin. Upgrade to open it.")
        if (commit := Commit.model_validate_json(json.dumps(document))).number != number:
            raise ValueError("it has another's number")
        return commit
    except FileNotFoundError:
        raise NotFound(f"{place.url} has no commit {number}.", option="commit") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        message = f"Commit {number} of {place.url} is damaged. Back up again, or restore an earlier commit."
        raise Damaged(message, option="commit") from None


def sound_commits(place: Place, numbers: list[int]) -> Iterator[Commit]:
    """The newest first."""
    for number in reversed(numbers):
        with suppress(Damaged, NotFound):
            yield read_commit(place, number)


class Retention:
    """Keeps the newest commits, and the last of each recent hour. Keep one, as it remembers what it has read."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._read: dict[int, tuple[datetime, frozenset[str], frozenset[str]]] = {}  # its time, folders and files

    def remove_expired(self) -> None:
        """With the files that only they name."""
        numbers = commit_numbers(self._place)
        if len(numbers) <= NEWEST_KEPT:
            return
        self._read = {number: self._read[number] for number in numbers if number in self._read}
        for commit in sound_commits(self._place, [number for number in numbers if number not in self._read]):
            self._read[commit.number] = commit.at, frozenset(commit.folders()), frozenset(commit.files())

        oldest, times = datetime.now(UTC) - HOURLY_KEPT_FOR, {n: self._read[n][0] for n in sorted(self._read)}
        last_of_hour = {at.timestamp() // 3600: number for number, at in times.items() if at > oldest}
        kept = {*numbers[-NEWEST_KEPT:], *last_of_hour.values()}
        needed = {key for n, (_, folders, files) in self._read.items() if n in kept for key in folders | files}
        for number in sorted(set(numbers) - kept):
            if number in self._read:
                _, folders, files = self._read[number]
                for folder in folders - needed:
                    self._place.remove_folder(folder)
                for file in files - needed:
                    self._place.remove(file)
            self._place.remove(commit_key(number))
