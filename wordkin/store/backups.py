"""Backs a store up, and repairs or rewinds it, while it is in use. A backup is itself a store.

No file is ever written over, since a process that has it mapped would crash. Everything arrives by a rename: a model's
versions first, and then the state that names them. A later backup that is killed thus leaves a whole one behind.
"""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Literal

from filelock import FileLock
from typing_extensions import TypedDict

from wordkin.errors import BadInput, Conflict, Damaged, NotFound
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.changes import adopt_folder, model_lock, save_state, set_damaged_state_aside, state_to_change
from wordkin.store.indexes import copy_index, has_index, read_index
from wordkin.store.registry import API_KEY, Store
from wordkin.store.state import STATE, State, now
from wordkin.store.version_folder import read_manifest
from wordkin.system.checksums import parse_checked, with_checksum
from wordkin.system.disk import open_unlinked, read_unlinked, replacing

if TYPE_CHECKING:
    from wordkin.catalogue.snapshot import Catalogue

MARK = ".backup.json"
Mode = Literal["backup", "repair", "rewind"]


class Mark(TypedDict):
    """What the latest backup that ran to its end holds. `finished` is null until one has."""

    finished: str | None
    models: list[str]
    faults: list[str]  # why any part of the store is not in it


class Copied(TypedDict):
    copied: list[str]
    kept: int  # versions that were there, and sound
    catalogues: list[str]


class Verified(TypedDict):
    versions: int
    catalogues: int
    faults: list[str]


def back_up(store: Store, backup: Store) -> Copied:
    """What can't be copied stays in the backup as it was, and the rest is copied all the same."""
    _check_apart(store, backup)
    names = _names(store)
    backup.root.mkdir(parents=True, exist_ok=True)
    with FileLock(backup.root / ".backup.lock"):
        try:
            _write_mark(backup, earlier := _read_mark(backup))
        except (Damaged, NotFound):
            _write_mark(backup, earlier := Mark(finished=None, models=[], faults=[]))
        done, faults = _copy(store, backup, names, "backup")
        held = {*earlier["models"], *names} & set(backup.folder_names())
        _write_mark(backup, Mark(finished=now(), models=sorted(held), faults=faults))
    return _unless_faulty(done, faults, store)


def restore(backup: Store, store: Store, names: Sequence[str] = (), *, rewind: bool = False) -> Copied:
    """Adds what is missing and repairs what is damaged. To `rewind` also sets sound aliases and catalogues back."""
    _check_apart(store, backup)
    done, faults = _copy(backup, store, _to_restore(backup, names), "rewind" if rewind else "repair")
    return _unless_faulty(done, faults, backup)


def what_rewinding_undoes(backup: Store, store: Store, names: Sequence[str] = ()) -> list[str]:
    """A sentence for each sound alias and catalogue that it would change."""
    undone = []
    for name in _to_restore(backup, names):
        with suppress(Damaged):
            state = store.state_with_history(name)
            for alias, number in _alias_moves(_source_state(backup, name, "rewind"), state, "rewind").items():
                was, then = (f"version {n}" if n else "nothing" for n in (state.aliases.get(alias), number))
                undone += [f"{name}@{alias} goes from {was} back to {then}."] if alias in state.history else []
        with suppress(Damaged):
            undone += _catalogue_losses(StoredCatalogue(backup, name), StoredCatalogue(store, name))
    return undone


def _catalogue_losses(saved: StoredCatalogue, present: StoredCatalogue) -> Iterator[str]:
    then, catalogue, subject = saved.read(), present.read(), f"The catalogue of {saved.name}"
    if catalogue is None:
        if then is not None and present.was_removed:
            yield f"{subject}, which was deleted, comes back."
    elif then is None:
        if saved.was_removed:
            yield f"{subject} is deleted, as the backup recorded."
    elif not then.table.equals(catalogue.table):
        yield f"{subject}, of {len(catalogue):,} items, is replaced by the backup's, of {len(then):,}."
    elif changed := _changed_items(then, catalogue):
        yield f"{subject} loses the later changes to {changed:,} of its items."


def _changed_items(old: "Catalogue", new: "Catalogue") -> int:
    return sum(old.get(key, new.kinds) != new.get(key) for key in {*old.changes, *new.changes})


def verify(store: Store) -> Verified:
    """Of a store or of a backup."""
    found = Verified(versions=0, catalogues=0, faults=[])
    names = store.names_in_use()
    if (store.root / MARK).exists():
        try:
            mark = _read_mark(store)
            found["faults"] += [f"The backup lacks a part of its store: {fault}" for fault in mark["faults"]]
            found["faults"] += [f"{name} is missing." for name in set(mark["models"]) - set(store.folder_names())]
            names = [name for name in names if name in mark["models"] or (store.folder(name) / STATE).exists()]
        except Damaged as error:
            found["faults"].append(error.message)
    for name in names if found["faults"] else names or _names(store):
        for number in store.versions(name):
            with _noting(found["faults"]):
                version = store.load(f"{name}@{number}", verify=True)
                found["versions"] += 1
                if has_index(store, version):
                    read_index(store, version, verify=True)
        with _noting(found["faults"]):
            found["catalogues"] += StoredCatalogue(store, name).read(verify=True) is not None
        with _noting(found["faults"]):
            _check_aliases(store, name)
    return found


@contextmanager
def _noting(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except (Damaged, Conflict, NotFound) as error:
        faults.append(error.message)


def _check_aliases(store: Store, name: str) -> None:
    for alias in store.state(name).aliases:
        store.resolve(f"{name}@{alias}")


def _check_apart(store: Store, backup: Store) -> None:
    one, other = store.root.resolve(), backup.root.resolve()
    if one.is_relative_to(other) or other.is_relative_to(one):
        raise BadInput("A backup's folder must lie outside the store.")


def _names(store: Store) -> list[str]:
    """With those whose only catalogue has been deleted."""
    removed = [name for name in store.folder_names() if StoredCatalogue(store, name).was_removed]
    if not (names := sorted({*store.names_in_use(), *removed})):
        raise NotFound(f"{store.root} holds no models.")
    return names


def _read_mark(backup: Store) -> Mark:
    """Raises unless the backup is complete. One of format 2 has no mark, and is taken to be if its aliases resolve."""
    try:
        mark: Mark = parse_checked(read_unlinked(backup.root / MARK), is_required=lambda _: True)
    except FileNotFoundError:
        for name in (names := _names(backup)):
            _check_aliases(backup, name)
        return Mark(finished=now(), models=names, faults=[])
    except (OSError, ValueError):
        raise Damaged(
            f"{backup.root / MARK} is damaged. Back up again, or delete it to restore what is there."
        ) from None
    if not mark["finished"]:
        raise Damaged(f"The backup in {backup.root} was never finished. Run it again.")
    return mark


def _write_mark(backup: Store, mark: Mark) -> None:
    with replacing(backup.root / MARK) as file:
        file.write(with_checksum(json.dumps(mark, indent=2).encode()))


def _to_restore(backup: Store, names: Sequence[str]) -> Sequence[str]:
    held = _read_mark(backup)["models"]
    if missing := set(names) - set(held):
        raise NotFound(f"{backup.root} has no model named {min(missing)!r}. It has: {', '.join(held)}.")
    if lost := set(names or held) - set(backup.folder_names()):
        raise Damaged(f"{backup.root} has lost the model {min(lost)}. Name the others to restore them.")
    return names or held


def _unless_faulty(done: Copied, faults: list[str], source: Store) -> Copied:
    if faults:
        raise Damaged(f"Not everything was copied from {source.root}. {' '.join(faults)}")
    return done


def _copy(source: Store, target: Store, names: Sequence[str], mode: Mode) -> tuple[Copied, list[str]]:
    done, faults = Copied(copied=[], kept=0, catalogues=[]), list[str]()
    for name in names:
        with _noting(faults):
            state = _source_state(source, name, mode)  # first, so that every version that it names is listed below
            numbers = source.versions(name)
            _check_same_model(source, target, name)
            for number in numbers:
                with _noting(faults):
                    _copy_version(source, target, f"{name}@{number}", done)
            with _noting(faults):
                done["catalogues"] += [name] * _copy_catalogue(source, target, name, mode)
            if numbers:
                _copy_state(state, target, name, mode)
    if not (target.root / API_KEY).exists():
        with (
            suppress(FileNotFoundError, PermissionError),
            open_unlinked(source.root / API_KEY) as key,
            replacing(target.root / API_KEY, mode=0o600) as copy,
        ):
            shutil.copyfileobj(key, copy)
    return done, faults


def _source_state(source: Store, name: str, mode: Mode) -> State:
    state = source.state_with_history(name)
    if mode != "backup" and not source.state(name).history:  # a backup of format 2 may have been cut short unseen
        state.is_partial = True
        state.history = {alias: moves for alias, moves in state.history.items() if alias in state.aliases}
    return state


def _check_same_model(source: Store, target: Store, name: str) -> None:
    theirs = dict(target.manifests(name))
    for number, manifest in source.manifests(name):
        if number in theirs and theirs[number]["files"] != manifest["files"]:
            raise Conflict(
                f"{target.root} has another {name}@{number}, which would be lost. Move that model away first."
            )


def _copy_version(source: Store, target: Store, ref: str, done: Copied) -> None:
    name, number = ref.split("@")
    original, folder = source.folder(name) / number, target.folder(name) / number
    try:
        version = target.load(ref, verify=True)
        done["kept"] += 1
    except (Damaged, NotFound):
        try:
            adopt_folder(target, name, original, folder, read_manifest(original, ref)["files"])
        except (Damaged, FileNotFoundError):
            if original.exists():
                raise
            return  # it was deleted meanwhile
        version = target.load(ref)
        done["copied"].append(ref)
    copy_index(source, target, version)


def _copy_catalogue(source: Store, target: Store, name: str, mode: Mode) -> bool:
    original, copy = StoredCatalogue(source, name), StoredCatalogue(target, name)
    if mode == "repair":
        with suppress(Damaged):
            if copy.read(verify=True) is not None or copy.was_removed:
                return False
    if original.read(verify=True) is None:
        if mode != "repair" and original.was_removed:
            copy.journal.remove()
        return False
    if mode == "repair":
        copy.journal.repair_from(original.journal)
    else:
        copy.journal.copy_from(original.journal)
    return True


def _alias_moves(source: State, target: State, mode: Mode) -> dict[str, int | None]:
    """Where each of the target's aliases is to point, or None if it is to go."""
    if mode == "repair":
        # An alias that the target has no history of is missing, unless an earlier format deleted it and left no record.
        return {
            alias: number
            for alias, number in source.aliases.items()
            if alias not in target.history and (target.is_partial or source.history[alias][-1]["at"])
        }
    known = source.history if source.is_partial else {*source.history, *target.aliases}
    return {
        alias: source.aliases.get(alias) for alias in known if source.aliases.get(alias) != target.aliases.get(alias)
    }


def _copy_state(source: State, target: Store, name: str, mode: Mode) -> None:
    with model_lock(target, name):
        try:
            state = state_to_change(target, name)
        except Damaged:
            set_damaged_state_aside(target, name)
            state = State(highest=max(target.versions(name), default=0), is_partial=True)
        moves = _alias_moves(source, state, mode)
        if missing := set(filter(None, moves.values())) - set(target.versions(name)):
            raise Damaged(
                f"The aliases of {name} stay as they were, because one names the missing {name}@{min(missing)}."
            )
        # A backup takes the store's history. A store keeps its own, and adds these moves to it.
        state.history = state.history | source.history if mode == "backup" else source.history | state.history
        for alias, number in moves.items():
            state.point(alias, number, now())
        for alias in state.history.keys() - state.aliases.keys():
            state.point(alias, None, at=None)
        state.highest, state.is_partial = max(state.highest, source.highest), False
        save_state(target, name, state)
