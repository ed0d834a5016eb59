"""Copies one store into another while either is in use. A backup is itself a store, and restoring is the same copy.

No file is ever written over, since a process that has it mapped would crash. Everything arrives by a rename.
"""

import shutil
from collections.abc import Sequence
from contextlib import suppress

from typing_extensions import TypedDict

from wordkin.catalogue.live import LiveCatalogue
from wordkin.errors import BadInput, Conflict, Damaged, NotFound
from wordkin.store.changes import adopt_state, adopt_version
from wordkin.store.indexes import copy_index
from wordkin.store.registry import API_KEY, INDEXES, Store
from wordkin.store.version_folder import read_manifest
from wordkin.system.disk import replacing


class Copied(TypedDict):
    copied: list[str]
    kept: int  # versions that were there, and sound
    catalogues: list[str]


class Verified(TypedDict):
    versions: int
    catalogues: int
    faults: list[str]


def _names(store: Store) -> list[str]:
    if not (names := [name for name in store.folder_names() if store.versions(name) or store.has_catalogue(name)]):
        raise NotFound(f"{store.root} holds no models.")
    return names


def copy_store(source: Store, target: Store, names: Sequence[str] = ()) -> Copied:
    """A model that can't be copied keeps its aliases in `target`. The others are copied all the same."""
    if target.root.resolve().is_relative_to(source.root.resolve()) or source.root.resolve().is_relative_to(
        target.root.resolve()
    ):
        raise BadInput("A backup's folder must lie outside the store.")
    if missing := set(names) - set(present := _names(source)):
        raise NotFound(f"{source.root} has no model named {min(missing)!r}. It has: {', '.join(present)}.")
    done, faults = Copied(copied=[], kept=0, catalogues=[]), []
    for name in names or present:
        try:
            _copy_model(source, target, name, done)
        except (Damaged, Conflict) as error:
            faults.append(str(error))
    if (source.root / API_KEY).exists() and not (target.root / API_KEY).exists():
        with (
            suppress(PermissionError),
            (source.root / API_KEY).open("rb") as key,
            replacing(target.root / API_KEY, mode=0o600) as copy,
        ):
            shutil.copyfileobj(key, copy)
    if faults:
        raise Damaged(f"Not everything was copied from {source.root}. {' '.join(faults)}")
    return done


def _copy_model(source: Store, target: Store, name: str, done: Copied) -> None:
    state = source.state(name)  # first, so that every version that it names is listed below
    numbers, faults = source.versions(name), []
    for number in sorted(set(numbers) & set(target.versions(name))):
        with suppress(Damaged):
            ours, theirs = (read_manifest(store.folder(name) / str(number), name) for store in (source, target))
            if ours["files"] != theirs["files"]:
                raise Conflict(
                    f"{target.root} has another {name}@{number}, which would be lost. Move that model away first."
                )
    for number in numbers:
        ref = f"{name}@{number}"
        with suppress(Damaged, NotFound):
            target.read(ref, verify=True)
            done["kept"] += 1
            continue
        try:
            adopt_version(target, name, source.folder(name) / str(number), highest=state["highest"])
            done["copied"].append(ref)
        except (Damaged, FileNotFoundError) as error:
            if (source.folder(name) / str(number)).exists():  # and was not deleted meanwhile
                faults.append(str(error))
    for number in numbers if (source.folder(name) / INDEXES).exists() else ():
        with suppress(Damaged, NotFound):  # an index can be built again
            copy_index(source, target, target.load(f"{name}@{number}"))
    if (catalogue := LiveCatalogue(source, name).read(verify=True)) is not None:
        LiveCatalogue(target, name).files.replace(catalogue.merged() if catalogue.changes else catalogue.table)
        done["catalogues"].append(name)
    if numbers:
        try:
            adopt_state(target, name, state)
        except Damaged as error:
            faults.append(str(error))
    if faults:
        raise Damaged(" ".join(faults))


def verify(store: Store) -> Verified:
    found = Verified(versions=0, catalogues=0, faults=[])
    for name in _names(store):
        for number in store.versions(name):
            try:
                store.read(f"{name}@{number}", verify=True)
                found["versions"] += 1
            except Damaged as error:
                found["faults"].append(str(error))
        try:
            found["catalogues"] += LiveCatalogue(store, name).read(verify=True) is not None
            for alias in store.state(name)["aliases"]:
                store.resolve(f"{name}@{alias}")
        except (Damaged, NotFound) as error:
            found["faults"].append(str(error))
    return found
