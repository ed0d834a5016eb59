"""Changes the store. Each change is one rename, made under the model's lock."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from wordkin.arrays import Array
from wordkin.errors import Conflict, Damaged, NotFound
from wordkin.manifest import Manifest
from wordkin.store.registry import INDEXES, Store, VersionEntry, check_alias, parse_ref
from wordkin.store.state import LIVE, STATE, State, now
from wordkin.store.version_folder import folder_fingerprint, write_folder
from wordkin.store.workspace import REQUEST, job_folder, parents_in_use
from wordkin.system.checksums import Seal
from wordkin.system.disk import replacing, to_disk

STAGING = ".staging"


class LiveMoved(Exception):
    """The live alias no longer names the version that a new one was judged against."""


def model_lock(store: Store, name: str) -> FileLock:
    """Held to change a model's aliases, or which versions it has."""
    store.require_own()
    return FileLock(store.folder(name) / ".state.lock")


def publish_lock(store: Store, name: str) -> FileLock:
    return FileLock(store.folder(name) / ".publish.lock")


def state_to_change(store: Store, name: str) -> State:
    """Call under `model_lock`."""
    state = store.state_with_history(name)
    state.highest = max([state.highest, *store.versions(name)])
    return state


def save_state(store: Store, name: str, state: State, arriving: int | None = None) -> None:
    with replacing(store.folder(name) / STATE) as file:
        file.write(state.encode(arriving))


def set_damaged_state_aside(store: Store, name: str) -> None:
    """It may still tell someone where the aliases pointed."""
    with suppress(FileNotFoundError):
        shutil.copy(store.folder(name) / STATE, store.folder(name) / f"{STATE}.damaged", follow_symlinks=False)


@contextmanager
def staging_folder(store: Store, name: str) -> Iterator[Path]:
    """Call inside `publishing`. Where a folder is written before it is renamed. It doesn't exist yet."""
    staging = store.folder(name) / STAGING
    shutil.rmtree(staging, ignore_errors=True)  # from a publisher that was killed
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def publishing(store: Store, name: str) -> Iterator[None]:
    """One publisher at a time, so that each is judged against the one before. It doesn't hold up a rollback."""
    store.require_own()
    store.folder(name).mkdir(parents=True, exist_ok=True)
    with publish_lock(store, name):
        yield


def add_version(
    store: Store, name: str, manifest: Manifest, arrays: Mapping[str, Array | Path], judged_against: int | None
) -> int:
    """Call inside `publishing`. The version appears, and goes live, in one step or not at all."""
    with staging_folder(store, name) as staging:
        write_folder(staging, manifest, arrays)
        with model_lock(store, name):
            if (job := manifest.get("job")) and not (job_folder(store, job) / REQUEST).exists():
                raise Conflict("The job was cancelled.")
            try:
                state = state_to_change(store, name)
            except Damaged:
                if manifest["went_live"]:
                    raise
                number = max(store.versions(name), default=0) + 1
                put_in_place(staging, store.folder(name) / str(number))  # the run's work is not lost
                return number
            if state.aliases.get(LIVE) != judged_against:
                raise LiveMoved
            number = state.highest = state.highest + 1
            save_state(store, name, state, arriving=number if manifest["went_live"] else None)
            put_in_place(staging, store.folder(name) / str(number))
            if manifest["went_live"]:
                state.point(LIVE, number, now())
                with suppress(OSError):  # it is live already; this only makes the file say so plainly
                    save_state(store, name, state)
            return number


def put_in_place(staging: Path, folder: Path) -> None:
    """Renames a folder whose checksums are known to be right, in the place of any that is there."""
    files, doomed = folder_fingerprint(staging), []
    if folder.exists():
        doomed.append(_take_out(folder, to=staging.parent))
    folder.parent.mkdir(exist_ok=True)
    staging.rename(folder)
    to_disk(folder.parent)
    Seal.beside(folder).write(files)
    _remove(doomed)


def promote(store: Store, ref: str, alias: str = LIVE) -> VersionEntry:
    """Points an alias at a version, once every byte of it has been verified.

    Naming the live version also repairs a `state.json` that is missing or damaged.
    """
    check_alias(alias)
    pinned = store.load(ref, verify=True).ref
    name = parse_ref(ref)[0]
    with model_lock(store, name):
        number = store.resolve(pinned)[1]
        try:
            state = state_to_change(store, name)
        except Damaged:
            if alias != LIVE:
                raise
            set_damaged_state_aside(store, name)
            state = State(highest=max(store.versions(name)), aliases={LIVE: number}, is_partial=True)
            state.reconstruct_history(store.manifests(name))
        state.point(alias, number, now())
        save_state(store, name, state)
    return store.describe(pinned)


def remove_alias(store: Store, name: str, alias: str) -> None:
    if alias not in store.state(name).aliases:
        raise NotFound(f"{name} has no alias {alias!r}.")
    with model_lock(store, name):
        state = state_to_change(store, name)
        state.point(alias, None, now())
        save_state(store, name, state)


def _needed(store: Store, name: str) -> dict[int, str]:
    """The versions that can't be deleted, and why."""
    parents = (parse_ref(ref) for ref in parents_in_use(store))
    needed = {
        int(number): "a job continues from it. Wait for the job, or cancel it" for of, number in parents if of == name
    }
    aliases = sorted(store.state(name).aliases.items(), reverse=True)
    return needed | {
        number: f"the alias {alias!r} names it. Point that at another version first" for alias, number in aliases
    }


def delete(store: Store, ref: str) -> None:
    name, number = store.resolve(ref)
    delete_versions(store, name, [number])


def delete_versions(store: Store, name: str, numbers: Sequence[int]) -> None:
    """All of them, or none if any is needed."""
    with model_lock(store, name):
        needed, folder = _needed(store, name), store.folder(name)
        for number in filter(needed.__contains__, numbers):
            raise Conflict(f"{name}@{number} can't be deleted: {needed[number]}.")
        # A number must be on record before its folder goes. It nearly always is, so this works on a full disk.
        if store.state(name).highest < max(numbers, default=0):
            save_state(store, name, state_to_change(store, name))
        doomed = [_take_out(folder / str(number), to=folder) for number in set(numbers) & set(store.versions(name))]
    _remove(doomed)
    with suppress(Timeout):
        remove_unused_indexes(store, name)


def remove_unused_indexes(store: Store, name: str) -> None:
    """Raises Timeout while something is being published, whose index comes before its version."""
    if unused := set((store.folder(name) / INDEXES).glob("[0-9]*")):
        with publish_lock(store, name).acquire(timeout=0):
            for _, manifest in store.manifests(name):
                unused.discard(store.index_folder(name, manifest))
                if not unused:
                    return
            _remove(list(unused))


def _take_out(folder: Path, to: Path) -> Path:
    Seal.beside(folder).remove()
    return folder.rename(to / f".deleted-{folder.name}-{os.urandom(4).hex()}")


def _remove(folders: list[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)  # `clear_leftovers` may be at it too


def prunable(store: Store, name: str, keep: int) -> list[int]:
    """The versions that nothing needs, but for the newest `keep`."""
    needed, versions = _needed(store, name), store.versions(name)
    return [number for number in versions[: max(0, len(versions) - keep)] if number not in needed]
