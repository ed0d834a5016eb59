"""Builds the app."""

import asyncio
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter
from starlette.types import Receive, Scope, Send

from wordkin.about import __version__
from wordkin.system.processes import exit_with_parent
from wordkin_app.api.middleware import RequestMiddleware
from wordkin_app.api.problems import Problem
from wordkin_app.api.routes import (
    corpora,
    embeddings,
    evaluation,
    item_search,
    items,
    models,
    pages,
    queries,
    status,
    training,
)
from wordkin_app.api.services import Services
from wordkin_app.logs import log, start_logging
from wordkin_app.settings import GRACE, Settings

_SWITCH_INTERVAL = 0.0001  # seconds
# The busiest first.
_ROUTE_MODULES = queries, embeddings, status, items, item_search, training, corpora, models, evaluation, pages


class App(FastAPI):
    def __init__(self, settings: Settings) -> None:
        super().__init__(
            title="Wordkin", version=__version__, lifespan=_lifespan, openapi_url=None, redirect_slashes=False
        )
        self.services = Services(settings)
        for module in _ROUTE_MODULES:
            self.router.routes += module.router.routes  # `include_router` would add a layer to every request
        self._handle = RequestMiddleware(self.router.app, settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """In place of FastAPI's middleware and tracing, which cost time and would record the words in a path."""
        scope["app"] = self
        await self._handle(scope, receive, send)

    def openapi(self) -> dict[str, Any]:
        """Adds the keys and the problem documents, which FastAPI can't see."""
        document = super().openapi()
        problem = TypeAdapter(Problem).json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= problem.pop("$defs") | {"Problem": problem}
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}, {}]
        return document


def create_app() -> App:
    settings = Settings()
    start_logging(settings.log_level)
    return App(settings)


@asynccontextmanager
async def _lifespan(app: App) -> AsyncIterator[None]:
    given = app.services
    if parent := multiprocessing.parent_process():
        exit_with_parent(parent.join)
    _notice_signals(given)
    # A thread that runs Python gives way only this often, and the event loop needs the GIL several times for a request.
    sys.setswitchinterval(_SWITCH_INTERVAL)
    await given.models.preload()
    gc.set_threshold(20_000)  # a collection holds the GIL, and a large request makes many objects and no cycles
    gc.freeze()  # so that no request waits for a collection of everything that was imported
    housekeeping = asyncio.create_task(given.keep_house())
    log("listening", url=f"http://{given.settings.host}:{given.settings.port}")
    yield
    housekeeping.cancel()
    given.jobs.close()
    log("stopped")


def _notice_signals(given: Services) -> None:
    """Uvicorn gives open requests their time, and then cancels them. Whatever still runs after that is cut off."""
    loop = asyncio.get_running_loop()
    for ending in (signal.SIGTERM, signal.SIGINT):

        def handler(number: int, frame: Any, before: Any = signal.getsignal(ending)) -> None:  # noqa: B008
            last_resort = threading.Timer(GRACE + 2, os._exit, [0])
            last_resort.daemon = True
            last_resort.start()
            loop.call_soon_threadsafe(given.job_events.close)
            before(number, frame)

        signal.signal(ending, handler)
