"""Repairs or rewinds a store from a backup, while it is in use. A model's versions come first, and then its aliases."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from wordkin.errors import Conflict, Damaged, NotFound
from wordkin.store.backups.aliases import Mode, alias_moves, merged_state
from wordkin.store.backups.commits import Commit, SavedModel, commit_numbers, sound_commits
from wordkin.store.backups.copying import (
    check_same_model,
    copy_key,
    fetch_catalogue,
    fetch_index,
    fetch_version,
    holds_catalogue,
    noting,
    opened_catalogue,
    sound_journal,
    table_writer,
)
from wordkin.store.backups.lineage import Lineage, descends
from wordkin.store.backups.opening import open_commit
from wordkin.store.backups.places import FolderPlace, Location, Place, open_place
from wordkin.store.backups.sending import Copied
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.changes import model_lock, save_state, set_damaged_state_aside, state_to_change
from wordkin.store.registry import Store
from wordkin.store.state import State

if TYPE_CHECKING:
    from wordkin.catalogue.snapshot import Catalogue

# All that the backup has; those that its store still had; or those that an alias names.
Versions = Literal["all", "kept", "live"]


def restore(
    backup: Location,
    store: Store,
    names: Sequence[str] = (),
    *,
    rewind: bool = False,
    versions: Versions = "all",
    commit: int | None = None,
) -> Copied:
    """Adds what is missing and repairs what is damaged. To `rewind` also sets sound aliases and catalogues back."""
    store.require_own()
    place = open_place(backup, apart_from=store)
    source = open_commit(place, commit)
    chosen, numbers = _chosen(place, source, names), commit_numbers(place)
    newest = source if commit is None else next(sound_commits(place, numbers))
    mode: Mode = "rewind" if rewind else "repair"
    done, faults = Copied(copied=[], kept=0, catalogues=[]), [] if numbers else list(source.faults)
    is_new = not store.names_in_use()
    for name, model in chosen.items():
        if name in newest.models:  # no number is used again, though an earlier commit is restored
            model.state.highest = max(model.state.highest, newest.models[name].state.highest)
        with noting(faults):
            check_same_model(store, name, model, loser=str(store.root))
            for number in _wanted(model, versions):
                with noting(faults):
                    _restore_version(place, model, store, name, number, done)
            with noting(faults):
                if _restore_catalogue(place, model, StoredCatalogue(store, name), mode):
                    done["catalogues"].append(name)
            if model.versions:
                _restore_state(model.state, store, name, mode)
    if isinstance(place, FolderPlace):
        copy_key(place.store, store)

    if numbers and not descends(store, newest, numbers[-1]):
        # It may now add commits, if that would undo nothing that it wasn't asked to undo.
        expected = newest.models | (chosen if rewind or is_new else {})
        if all(_agrees(store, name, model) for name, model in expected.items() if store.folder(name).exists()):
            is_whole = versions != "live" and not names and not faults and source is newest
            Lineage(commits={numbers[-1]: newest.id}, is_whole=is_whole).write(store, newest.series)
    if faults:
        raise Damaged(f"Not everything was copied from {place.url}. {' '.join(faults)}")
    return done


def _chosen(place: Place, commit: Commit, names: Sequence[str]) -> dict[str, SavedModel]:
    if missing := set(names) - commit.models.keys():
        raise NotFound(f"{place.url} has no model named {min(missing)!r}. It has: {', '.join(commit.models)}.")
    return {name: commit.models[name] for name in names or sorted(commit.models)}


def _wanted(model: SavedModel, versions: Versions) -> list[int]:
    named = model.versions.keys() & model.state.aliases.values()
    others = {"all": model.versions.keys(), "kept": model.versions.keys() - model.deleted, "live": ()}
    return sorted({*named, *others[versions]})


def _restore_version(place: Place, model: SavedModel, store: Store, name: str, number: int, done: Copied) -> None:
    ref = f"{name}@{number}"
    try:
        store.load(ref, verify=True)
        done["kept"] += 1
    except (Damaged, NotFound):
        fetch_version(place, model.versions[number], store, ref)
        store.load(ref)
        done["copied"].append(ref)
    fetch_index(place, model.versions[number], store, ref)


def _restore_catalogue(place: Place, model: SavedModel, catalogue: StoredCatalogue, mode: Mode) -> bool:
    """Tells whether the backup's was used."""
    if not (saved := model.catalogue):
        if mode == "rewind" and model.catalogue_removed:
            catalogue.journal.remove()
        return False
    present = sound_journal(catalogue, verify=True)
    if mode == "repair":
        if present or catalogue.was_removed:
            return False
        if catalogue.exists and catalogue.journal.repair(saved.header.encode(), table_writer(place, saved)):
            return True
    if not holds_catalogue(present, saved):
        fetch_catalogue(place, saved, catalogue, is_mirror=False)
    return True


def _restore_state(source: State, store: Store, name: str, mode: Mode) -> None:
    store.folder(name).mkdir(parents=True, exist_ok=True)
    with model_lock(store, name):
        try:
            state = state_to_change(store, name)
        except Damaged:
            set_damaged_state_aside(store, name)
            state = State(highest=max(store.versions(name), default=0), is_partial=True)
        save_state(store, name, merged_state(name, source, state, mode, set(store.versions(name))))


def _agrees(store: Store, name: str, model: SavedModel) -> bool:
    """Whether the store has that model's aliases and its catalogue, and no other version under one of its numbers."""
    with suppress(Conflict, Damaged):
        check_same_model(store, name, model, loser="")
        state, journal = store.state(name), sound_journal(StoredCatalogue(store, name))
        has_catalogue = holds_catalogue(journal, model.catalogue) or not (model.catalogue or model.catalogue_removed)
        return has_catalogue and state.aliases == model.state.aliases and state.highest >= model.state.highest
    return False


def what_rewinding_undoes(
    backup: Location, store: Store, names: Sequence[str] = (), *, commit: int | None = None
) -> list[str]:
    """A sentence for each sound alias and catalogue that it would change."""
    undone, place = [], open_place(backup, apart_from=store)
    for name, model in _chosen(place, open_commit(place, commit), names).items():
        with suppress(Damaged):
            state = store.state_with_history(name)
            for alias, number in alias_moves(model.state, state, "rewind").items() if model.versions else ():
                was, then = (f"version {n}" if n else "nothing" for n in (state.aliases.get(alias), number))
                undone += [f"{name}@{alias} goes from {was} back to {then}."] if alias in state.history else []
        with suppress(Damaged):
            undone += _catalogue_losses(place, model, StoredCatalogue(store, name))
    return undone


def _catalogue_losses(place: Place, model: SavedModel, present: StoredCatalogue) -> Iterator[str]:
    catalogue, subject = present.read(), f"The catalogue of {present.name}"
    if catalogue is None:
        if model.catalogue and present.was_removed:
            yield f"{subject}, which was deleted, comes back."
    elif not model.catalogue:
        if model.catalogue_removed:
            yield f"{subject} is deleted, as the backup recorded."
    elif not holds_catalogue(sound_journal(present), model.catalogue):
        with opened_catalogue(place, present.name, model.catalogue) as then:
            if not then.table.equals(catalogue.table):
                yield f"{subject}, of {len(catalogue):,} items, is replaced by the backup's, of {len(then):,}."
            elif changed := _changed_items(then, catalogue):
                yield f"{subject} loses the later changes to {changed:,} of its items."


def _changed_items(old: "Catalogue", new: "Catalogue") -> int:
    return sum(old.get(key, new.kinds) != new.get(key) for key in {*old.changes, *new.changes})
