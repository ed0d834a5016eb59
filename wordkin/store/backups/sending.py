"""Sends a backup the files that it lacks, and says what its next commit is to hold of each model."""

import secrets
from contextlib import suppress
from functools import partial
from zlib import crc32

from typing_extensions import TypedDict

from wordkin.errors import Conflict, Damaged, NotFound
from wordkin.store.backups.aliases import merged_state
from wordkin.store.backups.commits import (
    Commit,
    SavedCatalogue,
    SavedFile,
    SavedModel,
    SavedVersion,
)
from wordkin.store.backups.copying import (
    check_same_model,
    checked,
    describe_version,
    folder_files,
    is_saved,
    noting,
    shared_pieces,
    size_of,
)
from wordkin.store.backups.opening import names_to_copy
from wordkin.store.backups.places import FolderPlace, Place
from wordkin.store.backups.transfers import Transfers
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.registry import ITEMS, Store
from wordkin.store.version_folder import MANIFEST


class Copied(TypedDict):
    copied: list[str]
    kept: int  # versions that were there already
    catalogues: list[str]


class Sender:
    """Keep one for as long as the backup is written to: it remembers what it has sent and read."""

    def __init__(self, store: Store, place: Place, transfers: Transfers, *, repair: bool, prune: bool) -> None:
        self._store, self._source, self._place = store, FolderPlace(store), place
        self._transfers, self._repair, self._prune = transfers, repair, prune
        self._catalogues: dict[str, StoredCatalogue] = {}
        self.done = Copied(copied=[], kept=0, catalogues=[])
        self.forget()

    def forget(self) -> None:
        """Once a commit has all that was sent."""
        self._sent: dict[str, SavedVersion] = {}  # by ref
        self._sent_tables: set[SavedFile] = set()
        self._unsendable: dict[str, str] = {}  # each ref's fault

    def next_commit(self, base: Commit, number: int, *, is_whole: bool) -> Commit:
        """What the store lacks stays as it is in `base`: it may have been lost, or never restored."""
        commit = Commit(
            number=number,
            id=secrets.token_hex(8),
            series=base.series or secrets.token_hex(8),
            is_anonymous=self._store.is_read_only,
            models={name: model.model_copy(deep=True) for name, model in base.models.items()},
        )
        self._transfers.has_deferred, self.done = False, Copied(copied=[], kept=0, catalogues=[])
        for name in names_to_copy(self._store):
            model = commit.models.get(name) or SavedModel()
            with noting(commit.faults):
                check_same_model(self._store, name, model, loser=self._place.url)
                with noting(commit.faults):
                    self._update_versions(name, model, commit.faults, is_whole)
                with noting(commit.faults), self._transfers.deferring():
                    self._update_catalogue(name, model, number)
            if model != SavedModel():
                commit.models[name] = model
        return commit

    def _update_versions(self, name: str, model: SavedModel, faults: list[str], is_whole: bool) -> None:
        state = self._store.state_with_history(name)  # first, so that every version that it names is listed below
        numbers = self._store.versions(name)
        refs = {number: f"{name}@{number}" for number in numbers}
        unsent = [n for n in numbers if refs[n] not in self._sent and self._needs_sending(name, n, model)]
        unsent.sort(key=lambda number: number not in state.aliases.values())
        due = [number for number in unsent if refs[number] not in self._unsendable]
        with self._transfers.deferring():
            if due:
                self._transfers.finish((name, "versions"), partial(self._send_versions, name, due))
        sent = {number: self._sent[refs[number]] for number in numbers if refs[number] in self._sent}
        self.done["copied"] += [refs[number] for number in sent]
        self.done["kept"] += len(model.versions.keys() & numbers - sent.keys())
        faults += [self._unsendable[refs[number]] for number in unsent if refs[number] in self._unsendable]

        model.versions |= sent
        model.deleted = sorted(set(model.versions if is_whole else model.deleted) - set(numbers))
        if self._prune:
            for number in set(model.deleted) - {*state.aliases.values(), *model.state.aliases.values()}:
                del model.versions[number]
                model.deleted.remove(number)
        on_their_way = {number for number in due if number not in sent and refs[number] not in self._unsendable}
        if numbers and not on_their_way & set(state.aliases.values()) - model.versions.keys():
            model.state = merged_state(name, state, model.state, "backup", set(model.versions))

    def _needs_sending(self, name: str, number: int, model: SavedModel) -> bool:
        if not (saved := model.versions.get(number)):
            return True
        if self._repair and not all(is_saved(self._place, part) for part in (saved.manifest, saved.index) if part):
            return True
        with suppress(Damaged, FileNotFoundError):
            return bool(not saved.index and describe_version(self._store, name, number).index)
        return False

    def _send_versions(self, name: str, numbers: list[int]) -> None:
        for number in numbers:
            ref = f"{name}@{number}"
            try:
                self._store.load(ref)  # so that no byte of a damaged one is sent
                own = describe_version(self._store, name, number)
                self._check_free(name, number, own)
                manifest, index = self._send_folder(own.manifest), None
                with suppress(Damaged):  # an index can be built again
                    index = own.index and self._send_folder(own.index)
                self._sent[ref] = SavedVersion(manifest=manifest, arrays=own.arrays, index=index)
            except (Damaged, Conflict, NotFound, FileNotFoundError) as error:
                if number in self._store.versions(name):  # or it was deleted meanwhile
                    self._unsendable[ref] = getattr(error, "message", f"{ref} can't be read.")

    def _check_free(self, name: str, number: int, own: SavedVersion) -> None:
        """A folder that was served as a store may have gained a version. One that a killed backup left is no loss."""
        if isinstance(self._place, FolderPlace):
            with suppress(Damaged):
                if number <= self._place.store.state(name).highest:
                    check_same_model(self._place.store, name, SavedModel(versions={number: own}), self._place.url)

    def _send_folder(self, own: SavedFile) -> SavedFile:
        key = self._place.folder_key(own.folder, own.crc32)
        saved = own.model_copy(update={"key": f"{key}/{MANIFEST}"})
        if not is_saved(self._place, saved, with_folder=self._repair):
            self._place.write_folder(key, folder_files(self._source, own))
        return saved

    def _update_catalogue(self, name: str, model: SavedModel, number: int) -> None:
        catalogue = self._catalogues.setdefault(name, StoredCatalogue(self._store, name))
        if not (journal := catalogue.exists and catalogue.journal.stored()):
            catalogue.forget_replaced()
            if catalogue.was_removed:
                model.catalogue, model.catalogue_removed = None, True
            return
        folder, before = f".catalogues/{name}", model.catalogue
        table = SavedFile(key=f"{folder}/{journal.table}", bytes=journal.table_size, crc32=journal.crc32)
        is_same_table = before is not None and before.table == table
        if table not in self._sent_tables and not (is_same_table and self._is_sound(table)):
            own = table.model_copy(update={"key": f"{name}/{ITEMS}/{journal.table}"})
            try:
                self._transfers.finish((name, "table"), partial(self._send_table, own, table))
            except Damaged:
                if catalogue.exists and catalogue.journal.stored(verify=True):  # it was sound, and has been replaced
                    return self._update_catalogue(name, model, number)
                raise

        pieces = shared_pieces(before.changes, journal.changes) if before and is_same_table else []
        if before and before.header == journal.header.decode() and pieces != before.changes:
            catalogue.read(verify=True)  # a journal only grows, so a byte of it has changed since it was read
        pieces = pieces if all(map(self._is_sound, pieces)) else []
        if size_of(pieces) < len(journal.changes):
            # Each piece is over twice the size of the next, so there are few, and a change is seldom sent again.
            while pieces and pieces[-1].bytes <= 2 * (len(journal.changes) - size_of(pieces)):
                pieces = pieces[:-1]
            rest = journal.changes[size_of(pieces) :]
            pieces = [*pieces, SavedFile.of(f"{folder}/{number}-{crc32(rest):08x}.jsonl", rest)]
            self._place.write(pieces[-1].key, [rest])
        model.catalogue = SavedCatalogue(header=journal.header.decode(), table=table, changes=pieces)
        model.catalogue_removed = False
        self.done["catalogues"].append(name)
        return None

    def _is_sound(self, file: SavedFile) -> bool:
        return not self._repair or is_saved(self._place, file)

    def _send_table(self, own: SavedFile, table: SavedFile) -> None:
        self._place.write(table.key, checked(self._source, own))
        self._sent_tables.add(table)
