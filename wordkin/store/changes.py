"""Changes the store. Each change is one rename, made under the model's lock."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from wordkin.arrays import Array
from wordkin.errors import Conflict, Damaged, NotFound
from wordkin.store.disk import replacing, to_disk
from wordkin.store.files import write_version
from wordkin.store.refs import LIVE, check_alias, parse_ref
from wordkin.store.registry import State, Store, VersionEntry
from wordkin.store.seals import fingerprint, remove_seal, write_seal
from wordkin.store.workspace import REQUEST, job_folder, parents_in_use
from wordkin.versions.manifest import Manifest


class LiveMoved(Exception):
    """The live alias no longer names the version that a new one was judged against."""


def model_lock(store: Store, name: str) -> FileLock:
    """Held to change a model's aliases, or which versions it has."""
    return FileLock(store.folder(name) / ".state.lock")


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
    with FileLock(store.folder(name) / ".publish.lock"):
        yield


def add_version(
    store: Store, name: str, manifest: Manifest, arrays: Mapping[str, Array | Path], judged_against: int | None
) -> int:
    """Call inside `publishing`. The version appears, and goes live, in one step or not at all."""
    staging = store.folder(name) / ".staging"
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


def why_needed(store: Store, entry: VersionEntry) -> str | None:
    if entry["aliases"]:
        return f"the alias {entry['aliases'][0]!r} names it. Point that at another version first"
    if entry["model"] in parents_in_use(store):
        return "a job continues from it. Wait for the job, or cancel it"
    return None


def delete(store: Store, ref: str) -> None:
    name, number = store.resolve(ref)
    with model_lock(store, name):
        if reason := why_needed(store, store.describe(f"{name}@{number}")):
            raise Conflict(f"{name}@{number} can't be deleted: {reason}.")
        # The number must be on record before its folder goes. It nearly always is, so this works on a full disk.
        if store.state(name)["highest"] < number:
            _save(store, name, _state(store, name))
        remove_seal(store.folder(name) / str(number))
        doomed: Path = (store.folder(name) / str(number)).rename(store.folder(name) / f".deleted-{number}")
    shutil.rmtree(doomed)


def prunable(store: Store, name: str, keep: int) -> list[str]:
    """The versions that nothing needs, but for the newest `keep`."""
    store.state(name)  # where it is damaged, no one knows which versions the aliases need
    versions = store.entry(name)["versions"]
    return [entry["model"] for entry in versions[: max(0, len(versions) - keep)] if not why_needed(store, entry)]
