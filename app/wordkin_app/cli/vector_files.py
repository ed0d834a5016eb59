"""Other tools' vector files."""

import warnings
from pathlib import Path

import click

from wordkin.formats.importing import import_file
from wordkin.formats.writers import FORMATS
from wordkin.options import ImportOptions, Promotion, SearchOptions
from wordkin.store.downloads import downloaded
from wordkin.store.progress_bar import bar
from wordkin.store.registry import Store
from wordkin_app.cli.output import load, model_option, note, search_flags, shared_options, show, with_advice


@click.command("import")
@click.argument("file")
@click.option("--promote", type=click.Choice(["auto", "always", "never"]), default="auto", show_default=True)
@click.option("--encoding", default="utf-8", show_default=True, help="Of the keys.")
@click.option("--member", metavar="NAME", help="The file to take, of an archive that has several.")
@click.option("--ignore-row-count", is_flag=True, help="Take the rows that are there, whatever the header says.")
@click.option(
    "--index/--no-index", default=None, help="Build an approximate index.  [default: if the live version has one]"
)
@click.option("--key-column", metavar="NAME", help="The column of a table that has the keys.")
@click.option("--vector-column", metavar="NAME", help="The column of a table that has a list of numbers.")
@model_option
@shared_options
def import_vectors(
    file: str,
    promote: Promotion,
    encoding: str,
    member: str | None,
    ignore_row_count: bool,
    index: bool | None,
    key_column: str | None,
    vector_column: str | None,
    model: str,
    models: str | None,
    json: bool,
) -> None:
    """Publish a word2vec, GloVe, fastText or .wordkin file, or a table of vectors, as a version."""

    options = ImportOptions(
        encoding=encoding,
        member=member,
        ignore_row_count=ignore_row_count,
        with_index=index,
        key_column=key_column,
        vector_column=vector_column,
    )
    with downloaded(file) as local, bar("reading") as progress:
        done = import_file(Store(models), model, Path(local), promote=promote, options=options, on_progress=progress)
    done["message"] = with_advice(done)
    show(
        json, done, lambda: f"Read {done['words']:,} words of dim {done['dim']} as {done['format']}. {done['message']}"
    )
    if not json and (columns := done.get("columns")):
        vectors = " to ".join(map(repr, dict.fromkeys([columns[1], columns[-1]])))
        note(f"The keys are the column {columns[0]!r}, and the vectors are {vectors}.")
    for skipped in done["skipped"]:
        note(f"Left out row {skipped['row']}, {skipped['key']!r}: {skipped['reason']}.")
    if more := done["skipped_count"] - len(done["skipped"]):
        note(f"Left out {more:,} more rows.")


@click.command()
@click.argument("file", type=Path)
@click.option("--format", type=click.Choice(list(FORMATS)), help="[default: by FILE's name]")
@click.option("-k", "--k", default=10, type=click.IntRange(1), show_default=True, help="Neighbours of each word.")
@search_flags
@model_option
@shared_options
def export(
    file: Path, format: str | None, k: int, options: SearchOptions, model: str, models: str | None, json: bool
) -> None:
    """Write a version in another tool's format."""
    version = load(model, models)
    with warnings.catch_warnings(record=True) as cautions:
        files = version.export(file, format, k, **options)
    for caution in cautions:
        note(str(caution.message))
    if json:
        show(json, {"model": version.ref, "files": files}, str)
    else:
        note(f"Wrote {version.ref} to {' and '.join(files)}.")
