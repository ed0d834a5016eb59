"""For load balancers and monitoring."""

from contextlib import suppress

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from typing_extensions import TypedDict

from wordkin.errors import Damaged, NotFound, Unavailable
from wordkin_app.api.access import Permission
from wordkin_app.api.bodies import reply
from wordkin_app.api.metrics import exposition
from wordkin_app.api.routing import Policy, new_router
from wordkin_app.api.services import services
from wordkin_app.logs import log
from wordkin_app.replication import lag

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
    """The default model is loaded, or there is none yet and the server is ready to train it.

    A replica, or a server on a read-only store, must have a live version, and have loaded them all.
    """
    try:
        if not await services(request).has_warmed_up():
            raise Unavailable("This server is read-only, and has yet to get its live versions.")
        with suppress(NotFound):
            await services(request).models.get(None)
    except Damaged as error:
        log("not ready", "error", cause=str(error))
        raise Unavailable("A live version is damaged. The server's log says how.") from None
    return reply(Status(status="ready"))


@router.get("/metrics", response_class=PlainTextResponse)
@Policy(Permission.READ, quiet=True, lane="jobs")
def metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    waiting = None
    with suppress(Unavailable):
        waiting = services(request).jobs.waiting()
    settings = services(request).settings
    behind = lag(settings.store) if settings.backup_to or settings.follow else None
    return PlainTextResponse(exposition(waiting, behind), media_type="text/plain; version=0.0.4")
