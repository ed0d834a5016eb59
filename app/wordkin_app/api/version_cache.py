"""The versions that this process has loaded, and which of them a name means now."""

import os
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool

from wordkin.errors import Damaged, NotFound
from wordkin.store.refs import parse_ref
from wordkin.versions.version import Version
from wordkin_app.demo import DEMO
from wordkin_app.logs import log
from wordkin_app.settings import Settings

_TRUST_FOR = 1.0  # seconds; a network file system may report a change late
_CLOCK_GRAIN = 50_000_000  # nanoseconds within which two changes may leave the same modification time


class _Resolved(NamedTuple):
    model: Version
    folder: str
    stamp: int  # the folder's, when it was resolved
    until: float


def _stamp(path: str | os.PathLike[str]) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


class VersionCache:
    """Every change to a model alters its folder's modification time, so one `stat` tells if a name may have moved."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._store = settings, settings.store
        self._resolved: dict[str | None, _Resolved] = {}
        self._loaded: OrderedDict[tuple[str, int], Version] = OrderedDict()
        self._last_served: dict[tuple[str, int | str], Version] = {}  # by name and alias or number
        self._lock = threading.Lock()

    async def get(self, ref: str | None) -> Version:
        """A request takes one version here and keeps it, so no answer mixes two."""
        known = self._resolved.get(ref)
        if known and time.monotonic() < known.until and _stamp(known.folder) == known.stamp:
            return known.model
        return await run_in_threadpool(self.resolve, ref)

    def resolve(self, ref: str | None) -> Version:
        wanted = ref or self._settings.default_model
        folder = str(self._store.folder(parse_ref(wanted)[0]))
        with self._lock:
            stamp = _stamp(folder)
            try:
                model = self._load(wanted)
                self._last_served[parse_ref(wanted)] = self._last_served[parse_ref(model.ref)] = model
            except NotFound:
                self._resolved.pop(ref, None)
                self._last_served.pop(parse_ref(wanted), None)
                if ref or not self._settings.demo:
                    raise
                model = self._load(DEMO)
            except Damaged as error:
                if (last := self._last_served.get(parse_ref(wanted))) is None:
                    raise
                model = last
                log("the store is damaged, so the loaded version goes on", "error", serving=model.ref, cause=str(error))
            settled = time.time_ns() - stamp > _CLOCK_GRAIN
            self._resolved[ref] = _Resolved(model, folder, stamp, time.monotonic() + _TRUST_FOR * settled)
            return model

    def _load(self, ref: str) -> Version:
        name, number = self._store.resolve(ref)
        key = f"{name}@{number}", _stamp(self._store.folder(name) / str(number) / "manifest.json")
        if key not in self._loaded:
            model = self._store.load(key[0])
            model.index.warm()
            if model.is_session_model:
                model.ranker.warm()
            self._loaded[key] = model
            log("version loaded", model=model.ref)
        self._loaded.move_to_end(key)
        while len(self._loaded) > self._settings.cached_versions:
            _, dropped = self._loaded.popitem(last=False)
            self._resolved = {ref: known for ref, known in self._resolved.items() if known.model is not dropped}
            self._last_served = {key: model for key, model in self._last_served.items() if model is not dropped}
        return self._loaded[key]

    def preload(self) -> None:
        with suppress(NotFound, Damaged):
            self.resolve(None)
