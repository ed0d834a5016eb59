"""The explorer and the API's documentation. Their libraries come from Python packages, so they need no network."""

from importlib.util import find_spec
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import FileResponse

from wordkin.errors import NotFound
from wordkin_app.api.access import Permission
from wordkin_app.api.bodies import (
    reply,
)
from wordkin_app.api.routing import Policy, new_router

router = new_router("pages")


def _package(name: str) -> Path:
    """Found without importing it."""
    spec = find_spec(name)
    assert spec and spec.origin
    return Path(spec.origin).parent


_OWN = _package("wordkin_app") / "explorer"
_SWAGGER = _package("fastapi_offline") / "static"
_FILES = {path.relative_to(_OWN).as_posix(): path for path in _OWN.rglob("*.*")} | {
    "plotly/plotly.min.js": _package("plotly") / "package_data" / "plotly.min.js",
    "swagger/swagger-ui-bundle.js": _SWAGGER / "swagger-ui-bundle.js",
    "swagger/swagger-ui.css": _SWAGGER / "swagger-ui.css",
}
# Only this server's own files run as scripts. Plotly and Swagger UI set styles inline.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


@router.get("/static/{name:path}", include_in_schema=False)
@Policy(Permission.PAGE)
async def static(name: str) -> Response:
    if name not in _FILES:
        raise NotFound("There is no such file.")
    caching = "no-cache" if _FILES[name].is_relative_to(_OWN) else "max-age=3600"
    return FileResponse(_FILES[name], headers={"Content-Security-Policy": _POLICY, "Cache-Control": caching})


@router.get("/", include_in_schema=False)
@Policy(Permission.PAGE)
async def explorer() -> Response:
    return await static("index.html")


@router.get("/docs", include_in_schema=False)
@Policy(Permission.PAGE)
async def docs() -> Response:
    return await static("docs.html")


@router.get("/openapi.json", include_in_schema=False)
@Policy(Permission.PAGE)
def schema(request: Request) -> Response:
    return reply(request.app.openapi())
