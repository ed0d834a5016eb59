"""`serve --backup-to` and `serve --follow`: a thread that keeps the store and its backup in step, whatever fails."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from wordkin.catalogue import JOURNAL
from wordkin.errors import Damaged, Unavailable, WordkinError
from wordkin.store.backups import restore
from wordkin.store.backups.lineage import LINEAGE
from wordkin.store.backups.opening import holds_backup, names_to_copy
from wordkin.store.backups.places import open_place
from wordkin.store.backups.replica import Replica
from wordkin.store.backups.transfers import Pending, Transfers
from wordkin.store.backups.writing import Stranger, Writer
from wordkin.store.registry import INDEXES, ITEMS, Store
from wordkin.store.state import STATE
from wordkin.stored_model import StoredModel
from wordkin_app.logs import log

_PAUSE, _PAUSE_AFTER_FAILURE = 0.5, 2  # seconds between rounds
_PATIENCE_AT_START = 5  # seconds that a primary with models waits for its bucket
_FULL_ROUND_EVERY = 10  # seconds after which all is compared, though nothing seems to have changed
# Files of the store: one whose time says when it was last in step, and one that it has until its first restore ends.
_IN_STEP, _RESTORING = f"{LINEAGE}/in-step", f"{LINEAGE}/restoring"

# Is told whether to compare everything. Returns whether the two are in step, and raises if they can't be.
Round = Callable[[bool], bool]


def lag(store: Store) -> float | None:
    """Seconds since the store and its backup were last known to be in step. Any of the server's processes can ask."""
    with suppress(OSError):
        return max(0.0, time.time() - (store.root / _IN_STEP).stat().st_mtime)
    return None


def start_backing_up(store: Store, url: str) -> None:
    """An empty store is first restored. A stranger is refused now, since nothing that it took on would be kept."""
    place = open_place(url, apart_from=store)
    writer = Writer(store, place, in_background=True)
    if (store.root / _RESTORING).exists() or (not names_to_copy(store) and holds_backup(place)):
        log("the store is empty, so it is restored first", backup=place.url)
        _restore_first(store, url, writer)
    seen: object = None

    def back_up(is_full: bool) -> bool:
        nonlocal seen
        if (now := _stamps(store)) != seen or is_full:
            seen = None
            if faults := writer.commit().faults:
                raise Damaged(" ".join(faults))
            seen = None if writer.is_pending else now
        return seen is not None

    def check() -> None:
        with suppress(Unavailable):  # the rounds go on trying, and queries needn't wait for a bucket
            writer.base()

    with suppress(Pending):
        Transfers(patience=_PATIENCE_AT_START).finish("check", check)
    _keep_in_step(store, back_up, "the backup")


def _restore_first(store: Store, url: str, writer: Writer) -> None:
    _touch(store.root / _RESTORING)
    try:
        restore(url, store, rewind=True, versions="kept")
    except Damaged as error:
        try:
            writer.base()  # which passes if the aliases and the catalogues have all arrived
        except Stranger:
            raise error from None
        log("some old versions could not be restored", "error", cause=error.message)
    (store.root / _RESTORING).unlink()


def _stamps(store: Store) -> list[object]:
    """These differ after any change to a model."""
    stamps: list[object] = []
    for name in store.folder_names():
        for part in ("", STATE, INDEXES, f"{ITEMS}/{JOURNAL}"):
            with suppress(OSError):
                found = os.stat(store.root / name / part)
                stamps.append((name, part, found.st_ino, found.st_size, found.st_ctime_ns))
    return stamps


def start_following(store: Store, url: str) -> None:
    replica = Replica(url, store, load=lambda ref: StoredModel(store.load(ref), store).warm())
    is_in_step = False

    def follow(is_full: bool) -> bool:
        nonlocal is_in_step
        if replica.look(is_thorough=is_full) or is_full or not is_in_step:
            is_in_step = False
            if faults := replica.catch_up():
                raise Damaged(" ".join(faults))
            is_in_step = not replica.is_pending
        return is_in_step

    _keep_in_step(store, follow, "the replica")


def _keep_in_step(store: Store, one_round: Round, subject: str) -> None:
    if not (mark := store.root / _IN_STEP).exists():
        _touch(mark)

    def run() -> None:
        last_full, last_cause = -float("inf"), None
        while True:
            began, cause = time.time(), None
            if is_full := time.monotonic() - last_full > _FULL_ROUND_EVERY:
                last_full = time.monotonic()
            try:
                if one_round(is_full):
                    os.utime(mark, (began, began))
                    if last_cause:
                        log(f"{subject} has caught up")
                    last_cause = None
            except Exception as error:  # the thread must outlive whatever a bucket or a disk does
                cause = error.message if isinstance(error, WordkinError) else repr(error)
                if not last_cause or is_full:
                    log(f"{subject} is falling behind", "error", cause=cause)
                last_cause = cause
            time.sleep(_PAUSE_AFTER_FAILURE if cause else _PAUSE)

    threading.Thread(target=run, daemon=True).start()


def _touch(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
