"""Reads the store: which models and versions it has, and where the aliases point. Reading takes no lock.

A ref names a version: `name@3`, `name@staging`, or `name` for `name@live`.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NotRequired

from typing_extensions import TypedDict

from wordkin.catalogue import JOURNAL
from wordkin.errors import Advice, BadInput, Conflict, Damaged, NotFound
from wordkin.manifest import Manifest
from wordkin.store.state import ALIAS, LIVE, STATE, Move, State
from wordkin.store.version_folder import map_files, read_manifest
from wordkin.system.disk import read_unlinked
from wordkin.version import Version

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
VERSION = r"[1-9][0-9]{0,8}"
REF = rf"({NAME})(?:@(?:({VERSION})|({ALIAS})))?"
_RULE = "up to 64 letters, digits, dots, dashes and underscores"


def parse_ref(ref: str) -> tuple[str, int | str]:
    if not (match := re.fullmatch(REF, ref)):
        raise BadInput(f"{ref!r} does not name a model. Write name, name@3 or name@alias, with {_RULE}.")
    return match[1], int(match[2]) if match[2] else match[3] or LIVE


def check_name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise BadInput(f"{name!r} can't be a model's name. Use {_RULE}, starting with a letter or a digit.")
    return name


def check_alias(alias: str) -> str:
    if not re.fullmatch(ALIAS, alias):
        raise BadInput(f"{alias!r} can't be an alias. Use {_RULE}, starting with a letter.")
    return alias


API_KEY, INDEXES = ".api-key", "indexes"
REPLICA = ".replica.json"  # the file by which a store says that it is a copy of a backup
ITEMS = "items"  # the folder of a model's catalogue


class VersionEntry(TypedDict):
    model: str
    version: int
    aliases: list[str]
    manifest: Manifest | None
    error: NotRequired[str]


class ModelEntry(TypedDict):
    name: str
    aliases: dict[str, int]
    history: dict[str, list[Move]]  # where each alias has pointed, the oldest first
    versions: list[VersionEntry]
    total: int  # of its versions
    next_offset: int | None
    has_catalogue: bool
    error: NotRequired[str]


class Listing(TypedDict):
    """`default` is the name that jobs and catalogues have where none is given."""

    default: str
    models: list[ModelEntry]


class Store:
    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        self.root = Path(root or os.environ.get("WORDKIN_MODELS") or "models").absolute()

    @property
    def is_read_only(self) -> bool:
        nearest = next(folder for folder in (self.root, *self.root.parents) if folder.exists())
        return not os.access(nearest, os.W_OK) or os.path.exists(self.root / REPLICA)

    def require_own(self) -> None:
        """Before a change, which a replica would undo."""
        if os.path.exists(self.root / REPLICA):
            raise Conflict(f"{self.root} is a replica, so it is read-only. Make the change on its primary.")

    def folder(self, name: str) -> Path:
        return _unlinked(self.root / check_name(name))

    def folder_names(self) -> list[str]:
        return sorted(_folders(self.root, NAME))

    def names(self) -> list[str]:
        """Of the models that have a version, or that may have, as their folder can't be read."""
        return [name for name in self.folder_names() if not _is_readable(self.folder(name)) or self.versions(name)]

    def names_in_use(self) -> list[str]:
        """With those that have only a catalogue so far."""
        return sorted({*self.names(), *filter(self.has_catalogue, self.folder_names())})

    def index_folder(self, name: str, manifest: Manifest) -> Path:
        codes = manifest["files"]["search.codes.npy"]
        return _unlinked(_unlinked(self.folder(name) / INDEXES) / f"{codes['bytes']}-{codes['crc32']:08x}")

    def has_catalogue(self, name: str) -> bool:
        return os.path.exists(self.folder(name) / ITEMS / JOURNAL)

    def catalogue_folder(self, name: str) -> Path:
        return _unlinked(self.folder(name) / ITEMS)

    def versions(self, name: str) -> list[int]:
        try:
            return sorted(map(int, _folders(self.folder(name), VERSION)))
        except PermissionError as error:
            raise Damaged(
                f"The folder of {name} can't be read ({error.strerror}). Check its owner and its mode."
            ) from None

    def _has_version(self, name: str, number: int) -> bool:
        folder = self.folder(name) / str(number)
        return os.path.isdir(folder) and not folder.is_symlink()

    def state(self, name: str) -> State:
        """One that format 1 or 2 wrote has an empty history here. `state_with_history` works that out."""
        path = self.folder(name) / STATE
        try:
            return State.parse(read_unlinked(path), has_version=lambda number: self._has_version(name, number))
        except (FileNotFoundError, NotADirectoryError):
            if not self.versions(name):
                return State()
            if path.exists():  # a first version has just been published
                return self.state(name)
            raise self._damaged_state(name, "missing") from None
        except (OSError, ValueError):
            raise self._damaged_state(name, "damaged") from None

    def state_with_history(self, name: str) -> State:
        if not (state := self.state(name)).history:
            state.reconstruct_history(self.manifests(name))
        return state

    def manifests(self, name: str) -> Iterator[tuple[int, Manifest]]:
        """Of its sound versions, the newest first."""
        for number in reversed(self.versions(name)):
            with suppress(Damaged):
                yield number, read_manifest(self.folder(name) / str(number), name)

    def _damaged_state(self, name: str, fault: str) -> Damaged:
        cause = f"{name}/{STATE} is {fault}, so no alias can be followed."
        if not (versions := self.versions(name)):
            return Damaged(f"{cause} Restore it, or delete it.")
        newest = Advice(action="promote", model=f"{name}@{versions[-1]}")
        return Damaged(f"{cause} Restore it, or promote the version that should be live.", advice=newest)

    def resolve(self, ref: str) -> tuple[str, int]:
        name, tag = parse_ref(ref)
        number = tag if isinstance(tag, int) else self.state(name).aliases.get(tag)
        if number and self._has_version(name, number):
            return name, number
        if not (versions := self.versions(name)):
            others = f"The store has: {', '.join(names)}." if (names := self.names()) else "Train or import one."
            raise NotFound(f"There is no model named {name!r}. {others}")
        if number is None:
            newest = Advice(action="promote", model=f"{name}@{versions[-1]}") if tag == LIVE else None
            raise NotFound(f"{name} has no {tag!r} version.", advice=newest)
        if number not in versions and number != tag:
            raise Damaged(
                f"{ref} is version {number}, whose folder is missing. Restore it, or promote another version."
            )
        if number not in versions:
            raise NotFound(f"{name} has no version {number}. Its newest is {versions[-1]}.")
        return name, number

    def pin(self, ref: str) -> str:
        """The version that `ref` means now, as `name@3`."""
        return "{}@{}".format(*self.resolve(ref))

    def load(self, ref: str, verify: bool = False) -> Version:
        """With `verify`, every checksum is tested even if it has passed before."""
        name, number = self.resolve(ref)
        pinned, folder = f"{name}@{number}", self.folder(name) / str(number)
        manifest = read_manifest(folder, pinned)
        return Version(pinned, manifest, map_files(folder, manifest["files"], pinned, verify))

    def describe(self, ref: str) -> VersionEntry:
        name, number = self.resolve(ref)
        return self._entry(name, number, self.state(name).aliases)

    def entry(self, name: str, limit: int | None = None, offset: int = 0) -> ModelEntry:
        """With its newest `limit` versions after the newest `offset`. The first page also has any that an alias names."""
        entry = ModelEntry(
            name=name,
            aliases={},
            history={},
            versions=[],
            total=0,
            next_offset=None,
            has_catalogue=self.has_catalogue(name),
        )
        numbers = []
        try:
            numbers = self.versions(name)
            state = self.state_with_history(name)
            entry["aliases"], entry["history"] = state.aliases, state.history
        except Damaged as error:  # its versions may still be worth listing
            entry["error"] = error.message
        end = len(numbers) if limit is None else offset + limit
        page = {*numbers[::-1][offset:end], *(set(entry["aliases"].values()) & set(numbers) if not offset else ())}
        entry["versions"] = [self._entry(name, number, entry["aliases"]) for number in sorted(page)]
        return entry | {"total": len(numbers), "next_offset": end if end < len(numbers) else None}

    def listing(self, limit: int | None = None, offset: int = 0, name: str | None = None) -> Listing:
        default = (os.environ.get("WORDKIN_DEFAULT_MODEL") or "default").partition("@")[0]
        return Listing(
            default=default,
            models=[self.entry(each, limit, offset) for each in self.names_in_use() if name in (None, each)],
        )

    def _entry(self, name: str, number: int, targets: dict[str, int]) -> VersionEntry:
        aliases = sorted(alias for alias, target in targets.items() if target == number)
        entry = VersionEntry(model=f"{name}@{number}", version=number, aliases=aliases, manifest=None)
        try:
            entry["manifest"] = read_manifest(self.folder(name) / str(number), entry["model"])
        except Damaged as error:
            entry["error"] = error.message
        return entry


def _unlinked(folder: Path) -> Path:
    if folder.is_symlink():
        raise BadInput(f"The folder {folder.name!r} is a symbolic link, and the store follows none.")
    return folder


def _folders(parent: Path, pattern: str) -> list[str]:
    if not parent.is_dir():
        return []
    with os.scandir(parent) as entries:
        return [e.name for e in entries if e.is_dir(follow_symlinks=False) and re.fullmatch(pattern, e.name)]


def _is_readable(folder: Path) -> bool:
    return os.access(folder, os.R_OK | os.X_OK)
