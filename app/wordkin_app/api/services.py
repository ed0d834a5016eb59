"""The long-lived objects that routes work with."""

import threading

from fastapi import Request

from wordkin_app.api.access import Access
from wordkin_app.api.batching import SearchBatcher
from wordkin_app.api.version_cache import VersionCache
from wordkin_app.corpora import Corpora
from wordkin_app.jobs.queue import Jobs
from wordkin_app.settings import Settings


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.access = Access(settings)
        self.versions = VersionCache(settings)
        self.batcher = SearchBatcher()
        self.jobs = Jobs(settings)
        self.corpora = Corpora(settings.corpora)
        self.stopping = threading.Event()


def services(request: Request) -> Services:
    """Called, and not injected: FastAPI's dependencies cost more than a lookup does."""
    return request.app.services
