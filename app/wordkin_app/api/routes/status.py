"""For load balancers and monitoring."""

from contextlib import suppress

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from typing_extensions import TypedDict

from wordkin.errors import Damaged, NotFound, Unavailable
from wordkin_app.api.access import Permission
from wordkin_app.api.bodies import (
    reply,
)
from wordkin_app.api.metrics import exposition
from wordkin_app.api.routing import Policy, new_router
from wordkin_app.api.services import services
from wordkin_app.logs import log

router = new_router("status")


class Status(TypedDict):
    status: str


@router.get("/health", response_model=Status, openapi_extra={"security": []})
@Policy(Permission.PROBE, quiet=True)
async def health() -> Response:
    """The process is up."""
    return reply(Status(status="ok"))


@router.get("/ready", response_model=Status, openapi_extra={"security": []})
@Policy(Permission.PROBE, quiet=True)
async def ready(request: Request) -> Response:
    """The default model is loaded, or there is none yet and the server is ready to train it."""
    try:
        with suppress(NotFound):
            await services(request).models.get(None)
    except Damaged as error:
        log("not ready", "error", cause=str(error))
        raise Unavailable("The default model is damaged. The server's log says how.") from None
    return reply(Status(status="ready"))


@router.get("/metrics", response_class=PlainTextResponse)
@Policy(Permission.READ, quiet=True, lane="jobs")
def metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    waiting = None
    with suppress(Unavailable):
        waiting = services(request).jobs.waiting()
    return PlainTextResponse(exposition(waiting), media_type="text/plain; version=0.0.4")
