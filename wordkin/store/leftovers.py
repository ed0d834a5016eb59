"""Clears what killed processes leave in a store. Whatever is still in use is locked, and is left alone."""

import shutil
from contextlib import suppress

from filelock import Timeout

from wordkin.errors import Damaged
from wordkin.store.changes import STAGING, publish_lock, remove_unused_indexes
from wordkin.store.registry import ITEMS, Store
from wordkin.store.workspace import sweep_workspaces
from wordkin.system.disk import remove_abandoned


def clear_leftovers(store: Store) -> None:
    sweep_workspaces(store)
    for folder in (store.root, store.root / ".work" / "checkpoints", *store.root.glob(".work/jobs/*")):
        remove_abandoned(folder)
    for name in store.folder_names():
        with suppress(OSError, Timeout, Damaged):
            folder = store.folder(name)
            for inner in (folder, folder / ITEMS, folder / ".verified"):
                remove_abandoned(inner)
            for deleted in folder.glob(".deleted-*"):
                shutil.rmtree(deleted, ignore_errors=True)
            remove_unused_indexes(store, name)
            if (folder / STAGING).exists():
                with publish_lock(store, name).acquire(timeout=0):
                    shutil.rmtree(folder / STAGING, ignore_errors=True)
