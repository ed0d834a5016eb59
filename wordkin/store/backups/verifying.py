"""Tests every checksum, alias and catalogue of a store or of a backup."""

from contextlib import suppress

from typing_extensions import TypedDict

from wordkin.errors import Damaged
from wordkin.store.backups.commits import Commit, commit_numbers
from wordkin.store.backups.copying import check_saved, noting, opened_catalogue
from wordkin.store.backups.opening import check_aliases, open_commit, require_models, was_started
from wordkin.store.backups.places import FolderPlace, Location, Place, open_place
from wordkin.store.backups.writing import LAID_OUT
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.indexes import has_index, read_index
from wordkin.store.registry import Store


class Verified(TypedDict):
    versions: int
    catalogues: int
    faults: list[str]


def verify(location: Location, commit: int | None = None) -> Verified:
    """Of a backup, it tests one commit, which is the latest if left out."""
    place, found = open_place(location), Verified(versions=0, catalogues=0, faults=[])
    if isinstance(place, FolderPlace) and commit is None and not (commit_numbers(place) or was_started(place)):
        for name in require_models(place.store):
            _verify_versions(place.store, name, found)
            found["catalogues"] += _verify_the_rest(place.store, name, found["faults"])
        return found
    try:
        _verify_commit(place, open_commit(place, commit), found)
    except Damaged as error:
        found["faults"].append(error.message)
    return found


def _verify_versions(store: Store, name: str, found: Verified) -> None:
    for number in store.versions(name):
        with noting(found["faults"]):
            version = store.load(f"{name}@{number}", verify=True)
            found["versions"] += 1
            if has_index(store, version):
                read_index(store, version, verify=True)


def _verify_the_rest(store: Store, name: str, faults: list[str]) -> bool:
    """Its aliases and its catalogue. Tells whether it has a sound catalogue."""
    with noting(faults):
        check_aliases(store, name)
    with noting(faults):
        return StoredCatalogue(store, name).read(verify=True) is not None
    return False


def _verify_commit(place: Place, commit: Commit, found: Verified) -> None:
    faults = found["faults"]
    faults += [f"The backup lacks a part of its store: {fault}" for fault in commit.faults]
    for name, model in commit.models.items():
        for version in model.versions.values():
            with noting(faults):
                check_saved(place, version.manifest)
                found["versions"] += 1
                if version.index:
                    check_saved(place, version.index)
        if model.catalogue:
            with noting(faults), opened_catalogue(place, name, model.catalogue):
                found["catalogues"] += 1
    with suppress(FileNotFoundError):
        if isinstance(place, FolderPlace) and b"".join(place.read(LAID_OUT)).decode("latin-1") == commit.id:
            for name in commit.models:  # as a server would read them
                _verify_the_rest(place.store, name, faults)
