"""The versions that this process has loaded, and which of them a name means now."""

import os
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from wordkin.errors import Damaged, NotFound, WordkinError
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.registry import parse_ref
from wordkin.store.state import LIVE
from wordkin.stored_model import StoredModel
from wordkin_app.api.lanes import Lane, SharedWork
from wordkin_app.demo import DEMO
from wordkin_app.logs import log
from wordkin_app.settings import Settings

_CATALOGUES = 64  # that a process keeps
_TRUST_FOR = 1.0  # seconds; a network file system may report a change late
_CLOCK_GRAIN = 50_000_000  # nanoseconds within which two changes may leave the same modification time
_Key = tuple[str, int]  # a version's ref, and its manifest's change time, which a restore alters


class _Resolved(NamedTuple):
    model: StoredModel
    folder: str
    stamp: int  # the folder's, when it was resolved
    until: float


def _stamp(path: str | os.PathLike[str]) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0


class ModelCache:
    """For the event loop alone, so it needs no lock. Only loading a version leaves the loop.

    Every change to a model alters its folder's change time, so one `stat` tells if a name may have moved.
    """

    def __init__(self, settings: Settings, loading: Lane) -> None:
        self._settings, self._store, self._lane, self._loads = settings, settings.store, loading, SharedWork()
        self._resolved: dict[str | None, _Resolved] = {}
        self._loaded: OrderedDict[_Key, StoredModel] = OrderedDict()
        self._last_served: dict[tuple[str, int | str], StoredModel] = {}  # by name and alias or number
        self._catalogues: dict[str, StoredCatalogue] = {}

    async def get(self, ref: str | None) -> StoredModel:
        """A request takes one version here and keeps it, so no answer mixes two."""
        known = self._resolved.get(ref)
        if known and time.monotonic() < known.until and _stamp(known.folder) == known.stamp:
            return known.model
        wanted = ref or self._settings.default_model
        folder = str(self._store.folder(parse_ref(wanted)[0]))
        stamp = _stamp(folder)
        try:
            model = await self._load(wanted)
            self._last_served[parse_ref(wanted)] = self._last_served[parse_ref(model.ref)] = model
        except NotFound:
            self._resolved.pop(ref, None)
            self._last_served.pop(parse_ref(wanted), None)
            if ref or not self._settings.demo or self._store.names() != [DEMO]:
                raise
            return await self._load(DEMO)  # not remembered, since any other model ends it
        except Damaged as error:
            if (last := self._last_served.get(parse_ref(wanted))) is None:
                raise
            model = last
            log("the store is damaged, so the loaded version goes on", "error", serving=model.ref, cause=error.message)
        settled = time.time_ns() - stamp > _CLOCK_GRAIN
        self._resolved[ref] = _Resolved(model, folder, stamp, time.monotonic() + _TRUST_FOR * settled)
        return model

    def _key(self, ref: str) -> _Key:
        name, number = self._store.resolve(ref)
        return f"{name}@{number}", _stamp(self._store.folder(name) / str(number) / "manifest.json")

    async def _load(self, ref: str) -> StoredModel:
        key = self._key(ref)
        if (model := self._loaded.get(key)) is None:
            model = self._loaded[key] = await self._loads.join(key, lambda: self._lane.run(lambda: self._open(key[0])))
        self._loaded.move_to_end(key)
        while len(self._loaded) > self._settings.cached_versions:
            self._drop(next(iter(self._loaded)))
        return model

    def _open(self, ref: str) -> StoredModel:
        model = StoredModel(self._store.load(ref), self._store, self.catalogue(ref.partition("@")[0]))
        model.warm()
        log("version loaded", model=model.ref)
        return model

    def catalogue(self, name: str) -> StoredCatalogue:
        """Any thread may call this."""
        if (known := self._catalogues.get(name)) is None:
            kept = list(self._catalogues.items())[1 - _CATALOGUES :]
            self._catalogues = {**dict(kept), name: (known := StoredCatalogue(self._store, name))}
        return known

    def release_replaced(self) -> Callable[[], None]:
        """Work for a thread: it lets go of catalogues' tables that have been replaced."""
        models, catalogues = list(self._loaded.values()), list(self._catalogues.values())

        def release() -> None:
            for catalogue in catalogues:
                catalogue.forget_replaced()
            for model in models:
                model.release_replaced()

        return release

    def _drop(self, key: _Key) -> None:
        dropped = self._loaded.pop(key)
        self._resolved = {ref: known for ref, known in self._resolved.items() if known.model is not dropped}
        self._last_served = {tag: model for tag, model in self._last_served.items() if model is not dropped}

    def drop_deleted(self) -> None:
        """A mapped file keeps its disk space. A version that an alias still names stays, though its folder has gone."""
        for key in list(self._loaded):
            name, number = parse_ref(key[0])
            with suppress(WordkinError, OSError):
                is_gone = not (self._store.folder(name) / str(number)).exists()
                if (is_gone and number not in self._store.state(name).aliases.values()) or (
                    not is_gone and (now := self._key(key[0])) != key and now in self._loaded
                ):
                    self._drop(key)

    async def preload(self) -> None:
        with suppress(NotFound, Damaged):
            await self.get(None)

    async def load_live(self) -> bool:
        """Loads each model's live version, as many as it keeps, and tells whether there was any."""
        default, live = parse_ref(self._settings.default_model)[0], []
        for name in sorted(self._store.names(), key=lambda name: name != default):
            with suppress(Damaged):  # a folder that can't be read spoils no other
                live += [name] * (LIVE in self._store.state(name).aliases)
        for name in reversed(live[: self._settings.cached_versions]):  # the default last, so that it stays
            await self.get(name)
        return bool(live)
