"""Builds the app."""

import gc
import multiprocessing
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter

from wordkin import __version__
from wordkin.runs.launch import exit_with_parent
from wordkin_app.api.context import Services
from wordkin_app.api.express import Express
from wordkin_app.api.front import Front
from wordkin_app.api.problems import Problem, handle_errors
from wordkin_app.api.routes import corpora, embeddings, evaluation, models, pages, queries, status, training
from wordkin_app.api.serving import Serving
from wordkin_app.corpora import Corpora
from wordkin_app.jobs.queue import Jobs
from wordkin_app.logs import log, start_logging
from wordkin_app.settings import Settings


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Adds what `Front` and the error handlers do, which FastAPI can't see."""
        document = super().openapi()
        problem = TypeAdapter(Problem).json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= problem.pop("$defs") | {"Problem": problem}
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}, {}]
        return document


def create_app() -> FastAPI:
    settings = Settings()
    start_logging(settings.log_level)
    app = _App(
        title="Wordkin", version=__version__, lifespan=_lifespan, docs_url=None, redoc_url=None, redirect_slashes=False
    )
    app.state.services = Services(
        settings, Serving(settings), Jobs(settings), Corpora(settings.corpora), threading.Event()
    )
    for module in (
        queries,
        embeddings,
        status,
        training,
        corpora,
        models,
        evaluation,
        pages,
    ):  # the busiest are matched first
        app.router.routes += module.router.routes  # `include_router` would add a layer to every request
    handle_errors(app)
    app.add_middleware(Express, app.state.services.serving, [*queries.router.routes, *embeddings.router.routes])
    app.add_middleware(Front, settings=settings)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    given: Services = app.state.services
    if parent := multiprocessing.parent_process():
        exit_with_parent(parent.join)
    _notice_signals(given.stopping)
    given.serving.preload()
    gc.freeze()  # so that no request waits for a collection of everything that was imported
    log("listening", url=f"http://{given.settings.host}:{given.settings.port}")
    yield
    given.jobs.close()
    log("stopped")


def _notice_signals(stopping: threading.Event) -> None:
    """Uvicorn lets open requests finish when it is told to stop. Event streams never would, unless they hear too."""
    for ending in (signal.SIGTERM, signal.SIGINT):

        def handler(number: int, frame: Any, before: Any = signal.getsignal(ending)) -> None:  # noqa: B008
            stopping.set()
            before(number, frame)

        signal.signal(ending, handler)
