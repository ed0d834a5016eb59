"""The long-lived objects that routes work with."""

import threading
from functools import lru_cache, partial

from fastapi import Request

from wordkin.catalogue.live import LiveCatalogue, Visible
from wordkin_app.api.access import Access
from wordkin_app.api.batching import SearchBatcher
from wordkin_app.api.version_cache import VersionCache
from wordkin_app.corpora import Corpora
from wordkin_app.jobs.queue import Jobs
from wordkin_app.settings import Settings

_CATALOGUES = 64  # that a process keeps open


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.access = Access(settings)
        self.versions = VersionCache(settings)
        self.batcher = SearchBatcher()
        self.jobs = Jobs(settings)
        self.corpora = Corpora(settings.corpora)
        self.stopping = threading.Event()
        self._catalogues = lru_cache(_CATALOGUES)(partial(LiveCatalogue, settings.store))

    def catalogue(self, ref: str) -> LiveCatalogue:
        return self._catalogues(ref.partition("@")[0])


def services(request: Request) -> Services:
    """Called, and not injected: FastAPI's dependencies cost more than a lookup does."""
    return request.app.services


def visible_fields(request: Request) -> Visible:
    return services(request).access.visible_fields(request.scope["wordkin.headers"])
