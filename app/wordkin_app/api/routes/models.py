"""Versions and aliases, import and export."""

from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from wordkin.config import StrictModel
from wordkin.formats.importing import Imported, ImportOptions, import_file
from wordkin.formats.writers import FORMATS, ExportOptions, FormatName, export
from wordkin.options import Promotion
from wordkin.store import changes
from wordkin.store.indexes import Indexed, build_index
from wordkin.store.registry import Listing, VersionEntry, check_name
from wordkin.store.workspace import temporary_workspace
from wordkin_app.api.access import Permission
from wordkin_app.api.bodies import (
    FILE,
    FILE_BODY,
    FieldsQuery,
    NewItemsQuery,
    WhereQuery,
    item_options,
    reply,
)
from wordkin_app.api.download import Download
from wordkin_app.api.receiving import save_body
from wordkin_app.api.routing import UPLOAD, Policy, new_router
from wordkin_app.api.services import services

router = new_router("models")


class AliasBody(StrictModel):
    version: int = Field(ge=1, lt=10**9)


@router.get("/models", response_model=Listing)
@Policy(Permission.READ)
def models(
    request: Request,
    limit: Annotated[int, Query(ge=1, le=1000, description="Versions of each model, the newest.")] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9, description="Newer versions to pass over.")] = 0,
    name: Annotated[str | None, Query(description="Only this model.")] = None,
) -> Response:
    """Every model, with its aliases and its versions' manifests. The first page also has any version that has an alias."""
    return reply(services(request).settings.store.listing(limit, offset, name))


@router.get("/models/{ref}", response_model=VersionEntry)
@Policy(Permission.READ)
def version(request: Request, ref: str) -> Response:
    return reply(services(request).settings.store.describe(ref))


@router.delete("/models/{ref}", status_code=204)
def delete(request: Request, ref: str) -> None:
    """Deletes one version, unless an alias names it or a job continues from it."""
    changes.delete(services(request).settings.store, ref)


@router.put("/models/{name}/aliases/{alias}", response_model=VersionEntry)
def promote(request: Request, name: str, alias: str, body: AliasBody) -> Response:
    """Promotes or rolls back. The alias `live` is the one that a bare name means."""
    return reply(changes.promote(services(request).settings.store, f"{check_name(name)}@{body.version}", alias))


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
def remove_alias(request: Request, name: str, alias: str) -> None:
    changes.remove_alias(services(request).settings.store, name, alias)


@router.post("/models/{name}/import", status_code=201, response_model=Imported, openapi_extra=FILE_BODY)
@UPLOAD
def import_vectors(
    request: Request,
    name: str,
    promote: Promotion = "auto",
    encoding: Annotated[str, Query(description="Of the keys.")] = "utf-8",
    member: Annotated[str | None, Query(description="The file to take, of an archive that has several.")] = None,
    ignore_row_count: Annotated[
        bool, Query(description="Take the rows that are there, whatever the header says.")
    ] = False,
    index: Annotated[
        bool | None, Query(description="Build an approximate index. Unset: if the live version has one.")
    ] = None,
) -> Response:
    """The body is a word2vec, GloVe, fastText `.vec` or Parquet file, which may be compressed."""
    store = services(request).settings.store
    check_name(name)
    options = ImportOptions(encoding=encoding, member=member, ignore_row_count=ignore_row_count, with_index=index)
    with temporary_workspace(store) as workspace:
        save_body(request, workspace / "upload", sync=False)
        with services(request).importing:
            imported = import_file(
                store, name, workspace / "upload", promote=promote, options=options, name="The upload"
            )
    return reply(imported, 201, {"Location": f"/models/{imported['model']}"})


@router.put("/models/{ref}/index", response_model=Indexed)
@Policy(lane="uploads")
def index(request: Request, ref: str) -> Response:
    """Builds the version's approximate index, and measures its recall."""
    with services(request).importing:
        return reply(build_index(services(request).settings.store, ref))


@router.get("/models/{ref}/export", response_class=StreamingResponse, responses={200: FILE})
@Policy(Permission.EXPORT)
async def export_vectors(
    request: Request,
    ref: str,
    format: FormatName = "word2vec-binary",
    k: Annotated[int, Query(ge=1, le=1000, description="Neighbours of each word.")] = 10,
    where: WhereQuery = None,
    fields: FieldsQuery = None,
    new_items: NewItemsQuery = True,
) -> Response:
    """The Projector's two files come as a zip."""
    model, lane = await services(request).versions.get(ref), services(request).lanes["exports"]
    name = model.ref.replace("@", "-") + FORMATS[format].suffix
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "X-Wordkin-Model": model.ref}
    options = ExportOptions(k, item_options(request, where, fields, new_items), services(request).catalogue(model.ref))
    pieces = await lane.run(lambda: export(model, format, options))
    return Download(lane.stream(pieces), headers=headers, timeout=services(request).settings.body_timeout)
