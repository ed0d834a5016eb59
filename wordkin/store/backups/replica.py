"""A read-only copy of a backup's latest commit: the versions that aliases name, their indexes and the catalogues."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from filelock import FileLock, Timeout
from pydantic import BaseModel

from wordkin.errors import Conflict, Damaged, NotFound
from wordkin.store.backups.commits import Commit, SavedModel, SavedVersion, commit_numbers, read_commit
from wordkin.store.backups.copying import (
    describe_version,
    fetch_index,
    fetch_version,
    holds_catalogue,
    mirror_catalogue,
    noting,
    sound_journal,
)
from wordkin.store.backups.places import Location, open_place
from wordkin.store.backups.transfers import Pending, Transfers
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.changes import delete_versions, model_lock, save_state
from wordkin.store.registry import REPLICA, Store
from wordkin.store.state import STATE, State
from wordkin.system.disk import read_unlinked, replacing

LINGER = 60  # seconds that a version stays after its last alias has left it, for clients that ask it by number
_LOCK = ".replica.lock"


class _Mark(BaseModel):
    url: str
    models: set[str] = set()
    is_whole: bool = False  # whether it has ever had all of one commit


class _OwnCopy(Store):
    def require_own(self) -> None:
        """The replica is the one that may change it."""


def _read_mark(store: Store) -> _Mark | None:
    with suppress(OSError, ValueError):
        return _Mark.model_validate_json(read_unlinked(store.root / REPLICA))
    return None


def is_still_filling(store: Store) -> bool:
    """Whether it is a replica that has never yet had all of one commit."""
    return bool((mark := _read_mark(store)) and not mark.is_whole)


class Replica:
    """`load` is given each version's ref before an alias moves to it, and raises if it can't be served."""

    def __init__(self, backup: Location, store: Store, load: Callable[[str], None]) -> None:
        self._place, self._store, self._load = open_place(backup, apart_from=store), _OwnCopy(store.root), load
        self._transfers = Transfers()
        self._catalogues: dict[str, StoredCatalogue] = {}
        self._loaded: dict[str, SavedVersion] = {}  # by ref
        self._unnamed_since: dict[str, float] = {}  # by ref
        self.commit = Commit()
        self._claim()

    @property
    def is_pending(self) -> bool:
        """Whether the last round left something for a later one."""
        return self._transfers.has_deferred

    def _claim(self) -> None:
        """It deletes whatever the backup lacks, so it takes only a folder that is empty or its own."""
        root, mark = self._store.root, _read_mark(self._store)
        if mark and mark.url != self._place.url:
            raise Conflict(f"{root} is a replica of {mark.url}. Give this one an empty folder.")
        present = self._store.folder_names() if mark else os.listdir(root) if root.exists() else []
        own = mark.models if mark else {"lost+found", _LOCK}
        if foreign := [name for name in present if name not in own and not name.endswith(".partial")]:
            raise Conflict(f"{root} holds {min(foreign)}, which is no part of a replica. Give it an empty folder.")
        root.mkdir(parents=True, exist_ok=True)
        try:
            self._lock = FileLock(root / _LOCK, timeout=0, thread_local=False).acquire()
        except Timeout:
            raise Conflict(f"Another replica keeps its copy in {root}. Give each a folder of its own.") from None
        self._mark = mark or _Mark(url=self._place.url)
        self._write_mark()

    def _write_mark(self) -> None:
        with replacing(self._store.root / REPLICA) as file:
            file.write(self._mark.model_dump_json().encode())

    def look(self, *, is_thorough: bool) -> bool:
        """Reads the backup's latest commit, and tells whether that is a new one.

        Only a thorough look notices a backup that was started afresh and has reached the same number.
        """
        if not (numbers := commit_numbers(self._place, since=self.commit.number) or commit_numbers(self._place)):
            raise NotFound(f"{self._place.url} has no commit.")
        if numbers[-1] == self.commit.number and not is_thorough:
            return False
        latest, before = read_commit(self._place, numbers[-1]), self.commit
        if latest.series == before.series and latest.number < before.number and latest.at < before.at:
            raise Damaged(f"{self._place.url} has lost its commit {before.number}.")
        self.commit = latest
        return latest.id != before.id

    def catch_up(self) -> list[str]:
        """Takes on the commit that it last saw. Returns the faults, each of which leaves that part as it was."""
        faults: list[str] = []
        self._transfers.has_deferred = False
        if new := self.commit.models.keys() - self._mark.models:
            self._mark.models |= new
            self._write_mark()
        for name, model in self.commit.models.items():
            with noting(faults), self._transfers.deferring():
                self._update_catalogue(name, model)
            with noting(faults), self._transfers.deferring():
                self._update_aliases(name, model)
        if not (faults or self.is_pending):
            for name in set(self._store.folder_names()) & self._mark.models - self.commit.models.keys():
                shutil.rmtree(self._store.folder(name))
            if not self._mark.is_whole:
                self._mark.is_whole = True
                self._write_mark()
        return faults

    def _update_catalogue(self, name: str, model: SavedModel) -> None:
        catalogue = self._catalogues.setdefault(name, StoredCatalogue(self._store, name))
        if self._transfers.is_running((name, "catalogue")):
            raise Pending
        journal = sound_journal(catalogue)
        is_same_header = not (journal and model.catalogue) or journal.header.decode() == model.catalogue.header
        if not (is_same_header and holds_catalogue(journal, model.catalogue)):
            self._transfers.finish((name, "catalogue"), partial(mirror_catalogue, self._place, model, catalogue))
        catalogue.forget_replaced()

    def _update_aliases(self, name: str, model: SavedModel) -> None:
        if not model.versions:
            return
        if not (self._store.folder(name) / STATE).exists():
            self._save_state(name, State())  # a version with no state would read as damage
        named = {f"{name}@{n}": saved for n, saved in model.versions.items() if n in model.state.aliases.values()}
        if missing := {ref: saved for ref, saved in named.items() if not self._has(ref, saved)}:
            self._transfers.finish((name, "versions"), partial(self._fetch, missing))
        if model.catalogue and not self._store.has_catalogue(name):
            raise Pending  # a query that filters would fail
        self._save_state(name, model.state)
        if not self._transfers.is_running((name, "versions")):
            self._remove_unnamed(name, model)

    def _has(self, ref: str, saved: SavedVersion) -> bool:
        with suppress(Damaged, NotFound):
            return self._loaded.get(ref) == saved and bool(self._store.load(ref))
        return False

    def _save_state(self, name: str, state: State) -> None:
        with suppress(Damaged):
            if (self._store.folder(name) / STATE).exists() and self._store.state(name) == state:
                return
        self._store.folder(name).mkdir(exist_ok=True)
        with model_lock(self._store, name):
            save_state(self._store, name, state)

    def _fetch(self, versions: dict[str, SavedVersion]) -> None:
        for ref, saved in versions.items():
            is_here = False
            with suppress(Damaged, NotFound):
                own = describe_version(self._store, *self._store.resolve(self._store.load(ref).ref))
                is_here = own.manifest.crc32 == saved.manifest.crc32
            if not is_here:
                fetch_version(self._place, saved, self._store, ref)
            fetch_index(self._place, saved, self._store, ref)
            self._load(ref)
            self._loaded[ref] = saved

    def _remove_unnamed(self, name: str, model: SavedModel) -> None:
        now = time.monotonic()
        for number in self._store.versions(name):
            ref = f"{name}@{number}"
            if number in model.state.aliases.values():
                self._unnamed_since.pop(ref, None)
            elif now - self._unnamed_since.setdefault(ref, now) >= LINGER:
                self._loaded.pop(ref, None)
                del self._unnamed_since[ref]
                delete_versions(self._store, name, [number])
