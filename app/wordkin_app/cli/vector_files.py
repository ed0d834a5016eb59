"""Other tools' vector files."""

import warnings
from pathlib import Path
from typing import Literal

import click

from wordkin.catalogue.live import ItemOptions
from wordkin.formats.writers import FORMATS, ExportOptions, export_to_path
from wordkin.store.registry import Store
from wordkin_app.cli.output import catalogue, item_options, load, model_option, note, shared_options, show


@click.command("import")
@click.argument("file", type=Path)
@click.option("--promote", type=click.Choice(["auto", "always", "never"]), default="auto", show_default=True)
@click.option("--encoding", default="utf-8", show_default=True, help="Of the keys.")
@click.option("--member", metavar="NAME", help="The file to take, of an archive that has several.")
@click.option("--ignore-row-count", is_flag=True, help="Take the rows that are there, whatever the header says.")
@click.option(
    "--index/--no-index", default=None, help="Build an approximate index.  [default: if the live version has one]"
)
@model_option
@shared_options
def import_vectors(
    file: Path,
    promote: Literal["auto", "always", "never"],
    encoding: str,
    member: str | None,
    ignore_row_count: bool,
    index: bool | None,
    model: str,
    models: str | None,
    json: bool,
) -> None:
    """Publish a word2vec, GloVe, fastText .vec, Parquet or .wordkin file as a version."""
    from wordkin.formats.importing import ImportOptions, import_file  # noqa: PLC0415 (25 ms that `export` would pay)
    from wordkin.store.progress_bar import bar  # noqa: PLC0415 (33 ms)

    options = ImportOptions(encoding=encoding, member=member, ignore_row_count=ignore_row_count, with_index=index)
    with bar("reading") as progress:
        done = import_file(Store(models), model, file, promote=promote, options=options, on_progress=progress)
    show(
        json, done, lambda: f"Read {done['words']:,} words of dim {done['dim']} as {done['format']}. {done['message']}"
    )
    for skipped in done["skipped"]:
        note(f"Left out row {skipped['row']}, {skipped['key']!r}: {skipped['reason']}.")
    if more := done["skipped_count"] - len(done["skipped"]):
        note(f"Left out {more:,} more rows.")


@click.command()
@click.argument("file", type=Path)
@click.option("--format", type=click.Choice(list(FORMATS)), help="[default: by FILE's name, else word2vec-binary]")
@click.option("-k", "--k", default=10, type=click.IntRange(1), show_default=True, help="Neighbours of each word.")
@item_options
@model_option
@shared_options
def export(
    file: Path, format: str | None, k: int, items_asked: ItemOptions, model: str, models: str | None, json: bool
) -> None:
    """Write a version in another tool's format."""
    version = load(model, models)
    with warnings.catch_warnings(record=True) as cautions:
        files = export_to_path(version, file, format, ExportOptions(k, items_asked, catalogue(model, models)))
    for caution in cautions:
        note(str(caution.message))
    if json:
        show(json, {"model": version.ref, "files": files}, str)
    else:
        note(f"Wrote {version.ref} to {' and '.join(files)}.")
