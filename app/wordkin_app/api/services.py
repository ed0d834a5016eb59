"""The long-lived objects that routes work with."""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from itertools import count
from typing import Any

from fastapi import Request

from wordkin.catalogue import Visible
from wordkin.errors import NotFound, WordkinError
from wordkin.queries.view import View
from wordkin.store.backups.replica import is_still_filling
from wordkin.store.leftovers import clear_leftovers
from wordkin.system.disk import remove_abandoned
from wordkin_app.api.access import Access
from wordkin_app.api.batching import SearchBatcher
from wordkin_app.api.job_events import JobEvents
from wordkin_app.api.lanes import Result, SharedWork, new_lanes
from wordkin_app.api.metrics import watch_live_versions
from wordkin_app.api.model_cache import ModelCache
from wordkin_app.corpora import Corpora
from wordkin_app.jobs.queue import Jobs
from wordkin_app.settings import Settings

_RESULTS = 8  # that a process keeps
_RELEASE_EVERY, _CLEAR_EVERY = 2, 30  # seconds, and such turns


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.access = Access(settings)
        self.lanes = new_lanes()
        self.importing = threading.Semaphore(2)  # held to read an upload once it has arrived
        self.models = ModelCache(settings, self.lanes["store"])
        watch_live_versions(settings.store.root)
        self.batcher = SearchBatcher()
        self.jobs = Jobs(settings)
        self.job_events = JobEvents(self.jobs, self.lanes["jobs"])
        self.corpora = Corpora(settings.corpora)
        self.is_read_only = settings.store.is_read_only
        self._is_warm = not self.is_read_only
        self._under_way = SharedWork()
        self._results: OrderedDict[Hashable, Any] = OrderedDict()

    async def once(self, work: Callable[..., Result], *arguments: Hashable) -> Result:
        """Heavy work on views, which is done once for their versions however many ask. Its result must not hold one."""
        key = work, *((a.ref, str(a.version.manifest["files"])) if isinstance(a, View) else a for a in arguments)
        if (found := self._results.get(key)) is None:
            found = self._results[key] = await self._under_way.join(
                key, lambda: self.lanes["heavy"].run(lambda: work(*arguments))
            )
            if len(self._results) > _RESULTS:
                self._results.popitem(last=False)
        return found

    async def has_warmed_up(self) -> bool:
        """A server that can't train has nothing to offer until it has loaded its live versions."""
        if not self._is_warm and not is_still_filling(self.settings.store):
            with suppress(NotFound):
                self._is_warm = await self.models.load_live()
        return self._is_warm

    async def keep_house(self) -> None:
        """Lets go of files that have been deleted, and clears what killed processes have left."""
        for turn in count():
            self.models.drop_deleted()
            with suppress(WordkinError, OSError):
                await self.has_warmed_up()  # a probe reaches only one of a server's processes
            with suppress(WordkinError, OSError):
                await self.lanes["store"].run(
                    self._clear if turn % _CLEAR_EVERY == 0 else self.models.release_replaced()
                )
            await asyncio.sleep(_RELEASE_EVERY)

    def _clear(self) -> None:
        remove_abandoned(self.corpora.folder)
        clear_leftovers(self.settings.store)


def services(request: Request) -> Services:
    """Called, and not injected: FastAPI's dependencies cost more than a lookup does."""
    return request.app.services


def visible_fields(request: Request) -> Visible:
    return services(request).access.visible_fields(request.scope["wordkin.headers"])
