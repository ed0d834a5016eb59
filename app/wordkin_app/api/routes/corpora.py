"""The files that jobs can train on."""

from typing import Annotated, NotRequired

from fastapi import Query, Request, Response
from fastapi.responses import FileResponse
from typing_extensions import TypedDict

from wordkin.errors import Conflict
from wordkin.options import table_options
from wordkin.store.catalogues import Loaded
from wordkin.store.registry import check_name
from wordkin.tables.preview import Preview, preview
from wordkin_app.api.bodies import (
    FILE,
    FILE_BODY,
    reply,
)
from wordkin_app.api.receiving import save_body
from wordkin_app.api.routes.items import DecimalMark, KeyColumn, KindsJson, TitleColumn, schema_options
from wordkin_app.api.routing import UPLOAD, new_router
from wordkin_app.api.services import services
from wordkin_app.corpora import Corpus

router = new_router("corpora")


class CorpusList(TypedDict):
    corpora: list[Corpus]


class FilePreview(Preview):
    catalogue: NotRequired[Loaded]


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


@router.get("/corpora/{name}/preview", response_model=FilePreview)
def first_rows(
    request: Request,
    name: str,
    encoding: str = "utf-8",
    delimiter: Annotated[str | None, Query(max_length=8)] = None,
    header: bool | None = None,
    catalogue: Annotated[
        str | None, Query(description="A model's name: also show what its catalogue would become.")
    ] = None,
    key_column: KeyColumn = None,
    kinds: KindsJson = "{}",
    title_column: TitleColumn = None,
    decimal: DecimalMark = None,
) -> Response:
    """Its columns and its first rows, as training would read them. As a `catalogue`, the whole file is read."""
    path, options = services(request).corpora.find(name), table_options(encoding, delimiter, header)
    first = preview(path, name, options)
    shown = FilePreview(columns=first["columns"], rows=first["rows"])
    if catalogue is not None:
        stored = services(request).models.catalogue(check_name(catalogue))
        shown["catalogue"] = stored.preview(
            path, schema_options(key_column, kinds, title_column, decimal), options, name
        )
    return reply(shown)


@router.delete("/corpora/{name}", status_code=204)
def delete(request: Request, name: str) -> None:
    """Jobs that already name it have their own copy."""
    services(request).corpora.find(name).unlink(missing_ok=True)
