"""Changes the store. Each change is one rename, made under the model's lock."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from wordkin.arrays import Array
from wordkin.errors import Conflict, Damaged, NotFound
from wordkin.manifest import Manifest
from wordkin.store.registry import INDEXES, LIVE, State, Store, VersionEntry, check_alias, parse_ref
from wordkin.store.version_folder import (
    fingerprint,
    read_manifest,
    read_version,
    remove_seal,
    write_seal,
    write_version,
)
from wordkin.store.workspace import REQUEST, job_folder, parents_in_use
from wordkin.system.disk import replacing, to_disk

STAGING = ".staging"


class LiveMoved(Exception):
    """The live alias no longer names the version that a new one was judged against."""


def model_lock(store: Store, name: str) -> FileLock:
    """Held to change a model's aliases, or which versions it has."""
    return FileLock(store.folder(name) / ".state.lock")


def publish_lock(store: Store, name: str) -> FileLock:
    return FileLock(store.folder(name) / ".publish.lock")


def _state(store: Store, name: str) -> State:
    state = store.state(name)
    state["highest"] = max([state["highest"], *store.versions(name)])
    return state


def _save(store: Store, name: str, state: State) -> None:
    with replacing(store.folder(name) / "state.json") as file:
        file.write(json.dumps(state, indent=2).encode())


@contextmanager
def publishing(store: Store, name: str) -> Iterator[None]:
    """One publisher at a time, so that each is judged against the one before. It doesn't hold up a rollback."""
    store.folder(name).mkdir(parents=True, exist_ok=True)
    with publish_lock(store, name):
        yield


def add_version(
    store: Store, name: str, manifest: Manifest, arrays: Mapping[str, Array | Path], judged_against: int | None
) -> int:
    """Call inside `publishing`. The version appears, and goes live, in one step or not at all."""
    staging = store.folder(name) / STAGING
    shutil.rmtree(staging, ignore_errors=True)  # from a publisher that was killed
    try:
        write_version(staging, manifest, arrays)
        with model_lock(store, name):
            if (job := manifest.get("job")) and not (job_folder(store, job) / REQUEST).exists():
                raise Conflict("The job was cancelled.")
            try:
                state = _state(store, name)
            except Damaged:
                if manifest["went_live"]:
                    raise
                return _move_in(staging, max(store.versions(name), default=0) + 1)  # the run's work is not lost
            if state["aliases"].get(LIVE) != judged_against:
                raise LiveMoved
            number = state["highest"] = state["highest"] + 1
            _save(store, name, {**state, "arriving": number} if manifest["went_live"] else state)
            _move_in(staging, number)
            if manifest["went_live"]:
                state["aliases"][LIVE] = number
                with suppress(OSError):  # it is live already; this only makes the file say so plainly
                    _save(store, name, state)
            return number
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _move_in(staging: Path, number: int) -> int:
    files = fingerprint(staging)
    folder = staging.rename(staging.with_name(str(number)))
    to_disk(folder.parent)
    write_seal(folder, files)
    return number


def adopt_version(store: Store, name: str, source: Path, highest: int) -> None:
    """Copies in the folder of a version from another store, in the place of any with its number. No alias moves."""
    with publishing(store, name):
        staging, number = store.folder(name) / STAGING, int(source.name)
        shutil.rmtree(staging, ignore_errors=True)
        try:
            staging.mkdir()
            for file in ("manifest.json", *read_manifest(source, f"{name}@{number}")["files"]):
                with (source / file).open("rb") as original, replacing(staging / file, mode=0o444) as copy:
                    shutil.copyfileobj(original, copy, 1 << 22)
            read_version(staging, f"{name}@{number}", verify=True)
            remove_seal(staging)
            with model_lock(store, name):
                with suppress(Damaged):  # `adopt_state` repairs that
                    state = _state(store, name)
                    _save(store, name, state | {"highest": max(state["highest"], highest, number)})
                doomed = [_take_out(store, name, number)] if (store.folder(name) / str(number)).exists() else []
                _move_in(staging, number)
            _remove(doomed)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def adopt_state(store: Store, name: str, other: State) -> None:
    """Takes another store's aliases in the place of its own. No number is ever used again."""
    with model_lock(store, name):
        versions, highest = store.versions(name), other["highest"]
        if missing := set(other["aliases"].values()) - set(versions):
            raise Damaged(
                f"The aliases of {name} were left as they were, because one names the missing {name}@{min(missing)}."
            )
        with suppress(Damaged):
            highest = max(highest, store.state(name)["highest"])
        _save(store, name, State(highest=max([highest, *versions]), aliases=other["aliases"]))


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
            state = _state(store, name)
        except Damaged:
            if alias != LIVE:
                raise
            with suppress(FileNotFoundError):  # it may still tell someone where the other aliases pointed
                shutil.copy(store.folder(name) / "state.json", store.folder(name) / "state.json.damaged")
            state = State(highest=max(store.versions(name)), aliases={})
        state["aliases"][alias] = number
        _save(store, name, state)
    return store.describe(pinned)


def remove_alias(store: Store, name: str, alias: str) -> None:
    if alias not in store.state(name)["aliases"]:
        raise NotFound(f"{name} has no alias {alias!r}.")
    with model_lock(store, name):
        state = _state(store, name)
        state["aliases"].pop(alias, None)
        _save(store, name, state)


def _needed(store: Store, name: str) -> dict[int, str]:
    """The versions that can't be deleted, and why."""
    parents = (parse_ref(ref) for ref in parents_in_use(store))
    needed = {
        int(number): "a job continues from it. Wait for the job, or cancel it" for of, number in parents if of == name
    }
    aliases = sorted(store.state(name)["aliases"].items(), reverse=True)
    return needed | {
        number: f"the alias {alias!r} names it. Point that at another version first" for alias, number in aliases
    }


def delete(store: Store, ref: str) -> None:
    name, number = store.resolve(ref)
    delete_versions(store, name, [number])


def delete_versions(store: Store, name: str, numbers: Sequence[int]) -> None:
    """All of them, or none if any is needed."""
    with model_lock(store, name):
        needed = _needed(store, name)
        for number in filter(needed.__contains__, numbers):
            raise Conflict(f"{name}@{number} can't be deleted: {needed[number]}.")
        # A number must be on record before its folder goes. It nearly always is, so this works on a full disk.
        if store.state(name)["highest"] < max(numbers, default=0):
            _save(store, name, _state(store, name))
        doomed = [_take_out(store, name, number) for number in set(numbers) & set(store.versions(name))]
    _remove(doomed)
    with suppress(Timeout):
        remove_unused_indexes(store, name)


def remove_unused_indexes(store: Store, name: str) -> None:
    """Raises Timeout while something is being published, whose index comes before its version."""
    if unused := set((store.folder(name) / INDEXES).glob("[0-9]*")):
        with publish_lock(store, name).acquire(timeout=0):
            for number in reversed(store.versions(name)):
                with suppress(Damaged):
                    codes = read_manifest(store.folder(name) / str(number), name)["files"]["search.codes.npy"]
                    unused.discard(store.index_folder(name, codes))
                if not unused:
                    return
            _remove(list(unused))


def _take_out(store: Store, name: str, number: int) -> Path:
    folder = store.folder(name) / str(number)
    remove_seal(folder)
    return folder.rename(folder.with_name(f".deleted-{number}-{os.urandom(4).hex()}"))


def _remove(folders: list[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)  # `clear_leftovers` may be at it too


def prunable(store: Store, name: str, keep: int) -> list[int]:
    """The versions that nothing needs, but for the newest `keep`."""
    needed, versions = _needed(store, name), store.versions(name)
    return [number for number in versions[: max(0, len(versions) - keep)] if number not in needed]
