"""Versions and aliases, import and export."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from wordkin.catalogue import Visible
from wordkin.config import StrictModel
from wordkin.errors import worded
from wordkin.formats.importing import Imported, import_file
from wordkin.formats.writers import FORMATS, FormatName, export
from wordkin.manifest import is_of_log
from wordkin.options import ImportOptions, Promotion
from wordkin.store import changes
from wordkin.store.indexes import Indexed, build_index
from wordkin.store.registry import Listing, VersionEntry, check_name
from wordkin.store.workspace import temporary_workspace
from wordkin_app.advice import OVER_HTTP
from wordkin_app.api.access import Permission
from wordkin_app.api.answering import model_for
from wordkin_app.api.bodies import FILE, FILE_BODY, options_in_address, reply, with_search_parameters
from wordkin_app.api.download import Download
from wordkin_app.api.receiving import save_body
from wordkin_app.api.routing import UPLOAD, Policy, new_router
from wordkin_app.api.services import services, visible_fields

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
    listing = services(request).settings.store.listing(limit, offset, name)
    for entry in (version for model in listing["models"] for version in model["versions"]):
        _hide_private_facts(entry, visible_fields(request))
    return reply(listing)


@router.get("/models/{ref}", response_model=VersionEntry)
@Policy(Permission.READ)
def version(request: Request, ref: str) -> Response:
    entry = services(request).settings.store.describe(ref)
    _hide_private_facts(entry, visible_fields(request))
    return reply(entry)


def _hide_private_facts(entry: VersionEntry, visible: Visible) -> None:
    """From a client with no key: the names of hidden fields, a log's size, and the weights that give its counts away."""
    if visible is None or not (manifest := entry["manifest"]) or not is_of_log(manifest):
        return
    config, gate = manifest["config"], manifest["gate"]
    config["feature_columns"] = [name for name in config.get("feature_columns", ()) if name in visible]
    gate["checks"] = [check for check in gate["checks"] if check["name"] not in ("size", "match")]
    for fact in ("corpus", "inherited_tokens", "blend", "history_blends", "counts_blend", "match"):
        manifest.pop(fact, None)  # type: ignore[misc]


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
    key_column: Annotated[str | None, Query(description="The column of a table that has the keys.")] = None,
    vector_column: Annotated[str | None, Query(description="The column of a table that has a list of numbers.")] = None,
) -> Response:
    """The body is a word2vec, GloVe or fastText file, or a table of vectors, which may be compressed."""
    store = services(request).settings.store
    check_name(name)
    options = ImportOptions(
        encoding=encoding,
        member=member,
        ignore_row_count=ignore_row_count,
        with_index=index,
        key_column=key_column,
        vector_column=vector_column,
    )
    with temporary_workspace(store) as workspace:
        save_body(request, workspace / "upload", sync=False)
        with services(request).importing:
            imported = import_file(
                store, name, workspace / "upload", promote=promote, options=options, name="The upload"
            )
    imported["message"] = worded(imported["message"], imported["advice"], OVER_HTTP)
    return reply(imported, 201, {"Location": f"/models/{imported['model']}"})


@router.put("/models/{ref}/index", response_model=Indexed)
@Policy(lane="uploads")
def index(request: Request, ref: str) -> Response:
    """Builds the version's approximate index, and measures its recall."""
    with services(request).importing:
        return reply(build_index(services(request).settings.store, ref))


@router.get("/models/{ref}/export", response_class=StreamingResponse, responses={200: FILE})
@Policy(Permission.EXPORT)
@with_search_parameters
async def export_vectors(
    request: Request,
    ref: str,
    format: FormatName = "word2vec-binary",
    k: Annotated[int, Query(ge=1, le=1000, description="Neighbours of each word.")] = 10,
    **parameters: Any,
) -> Response:
    """The Projector's two files come as a zip. The search options are for the formats that are tables of results."""
    options, lane = options_in_address(parameters), services(request).lanes["exports"]
    model = await model_for(request, ref, options)
    name = model.ref.replace("@", "-") + FORMATS[format].suffix
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "X-Wordkin-Model": model.ref}
    pieces = await lane.run(lambda: export(model.view, format, k, options))
    return Download(lane.stream(pieces), headers=headers, timeout=services(request).settings.body_timeout)
