"""Finds the commit to read. A plain store has none, and nor has a backup of format 2, so one is made of what it holds."""

from contextlib import suppress

from typing_extensions import TypedDict

from wordkin.catalogue import JOURNAL
from wordkin.errors import Damaged, NotFound
from wordkin.store.backups.commits import (
    COMMITS,
    STARTED,
    Commit,
    SavedCatalogue,
    SavedFile,
    SavedModel,
    commit_numbers,
    read_commit,
    sound_commits,
)
from wordkin.store.backups.copying import describe_version, noting
from wordkin.store.backups.places import FolderPlace, Location, Place, open_place
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.registry import ITEMS, Store


class CommitEntry(TypedDict):
    number: int
    at: str
    aliases: dict[str, int]  # by `name@alias`
    catalogues: list[str]


def open_commit(place: Place, number: int | None = None) -> Commit:
    """Left out, `number` is the latest."""
    if number is not None:
        return read_commit(place, number)
    if numbers := commit_numbers(place):
        return read_commit(place, numbers[-1])
    if was_started(place):
        raise Damaged(f"The backup in {place.url} was never finished. Run it again.")
    if isinstance(place, FolderPlace):
        return as_commit(place.store)
    raise NotFound(f"{place.url} holds no models.")


def was_started(place: Place) -> bool:
    return STARTED in (f"{COMMITS}/{name}" for name in place.names(COMMITS))


def holds_backup(place: Place) -> bool:
    if commit_numbers(place):
        return True
    return isinstance(place, FolderPlace) and not was_started(place) and bool(names_to_copy(place.store))


def list_commits(backup: Location) -> list[CommitEntry]:
    """Those that are sound, the newest first."""
    place = open_place(backup)
    if not (numbers := commit_numbers(place)):
        raise NotFound(f"{place.url} has no commits.")
    return [
        CommitEntry(
            number=commit.number,
            at=commit.at.isoformat(timespec="seconds"),
            aliases={
                f"{name}@{alias}": number
                for name, model in commit.models.items()
                for alias, number in model.state.aliases.items()
            },
            catalogues=[name for name, model in commit.models.items() if model.catalogue],
        )
        for commit in sound_commits(place, numbers)
    ]


def names_to_copy(store: Store) -> list[str]:
    """With those whose only catalogue has been deleted."""
    removed = [name for name in store.folder_names() if StoredCatalogue(store, name).was_removed]
    return sorted({*store.names_in_use(), *removed})


def require_models(store: Store) -> list[str]:
    if not (names := names_to_copy(store)):
        raise NotFound(f"{store.root} holds no models.")
    return names


def check_aliases(store: Store, name: str) -> None:
    for alias in store.state(name).aliases:
        store.resolve(f"{name}@{alias}")


def as_commit(store: Store) -> Commit:
    """Nothing says that it is complete, so it is taken to be if each model has its state and its aliases resolve."""
    commit = Commit()
    for name in require_models(store):
        check_aliases(store, name)
        model = commit.models[name] = SavedModel(state=store.state_with_history(name))
        if not store.state(name).history:  # one of format 2 may have been cut short unseen
            model.state.is_partial = True
            model.state.history = {alias: model.state.history[alias] for alias in model.state.aliases}
        for number in store.versions(name):
            with noting(commit.faults), suppress(FileNotFoundError):
                model.versions[number] = describe_version(store, name, number)
        with noting(commit.faults):
            model.catalogue_removed = StoredCatalogue(store, name).was_removed
            model.catalogue = _catalogue_in_place(StoredCatalogue(store, name))
    return commit


def _catalogue_in_place(catalogue: StoredCatalogue) -> SavedCatalogue | None:
    if not (journal := catalogue.exists and catalogue.journal.stored(verify=True)):
        return None
    folder = f"{catalogue.name}/{ITEMS}"
    return SavedCatalogue(
        header=journal.header.decode(),
        table=SavedFile(key=f"{folder}/{journal.table}", bytes=journal.table_size, crc32=journal.crc32),
        changes=[SavedFile.of(f"{folder}/{JOURNAL}", journal.changes, start=len(journal.header))],
    )
