"""The files that jobs can train on."""

from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import FileResponse
from typing_extensions import TypedDict

from wordkin.errors import Conflict
from wordkin.options import table_options
from wordkin.tables.preview import Preview, preview
from wordkin_app.api.bodies import (
    FILE,
    FILE_BODY,
    reply,
)
from wordkin_app.api.receiving import save_body
from wordkin_app.api.routing import UPLOAD, new_router
from wordkin_app.api.services import services
from wordkin_app.corpora import Corpus

router = new_router("corpora")


class CorpusList(TypedDict):
    corpora: list[Corpus]


@router.get("/corpora", response_model=CorpusList)
def corpora(request: Request) -> Response:
    return reply(CorpusList(corpora=services(request).corpora.listing()))


@router.put("/corpora/{name}", response_model=Corpus, responses={201: {"model": Corpus}}, openapi_extra=FILE_BODY)
@UPLOAD
def upload(request: Request, name: str) -> Response:
    """The body is the file. It replaces one of the same name only once it is whole."""
    folder = services(request).corpora
    path = folder.place(name)
    status = 200 if path.exists() else 201
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        raise Conflict(f"{name!r} is a folder. Choose another name.")
    save_body(request, path, sync=True)
    return reply(folder.describe(name), status)


@router.get("/corpora/{name}", response_class=FileResponse, responses={200: FILE})
def download(request: Request, name: str) -> Response:
    return FileResponse(services(request).corpora.find(name), media_type="application/octet-stream", filename=name)


@router.get("/corpora/{name}/preview", response_model=Preview)
def first_rows(
    request: Request,
    name: str,
    encoding: str = "utf-8",
    delimiter: Annotated[str | None, Query(max_length=8)] = None,
    header: bool | None = None,
) -> Response:
    """Its columns and its first rows, as training would read them."""
    return reply(preview(services(request).corpora.find(name), name, table_options(encoding, delimiter, header)))


@router.delete("/corpora/{name}", status_code=204)
def delete(request: Request, name: str) -> None:
    """Jobs that already name it have their own copy."""
    services(request).corpora.find(name).unlink(missing_ok=True)
