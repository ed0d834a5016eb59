"""A model's catalogue."""

from pathlib import Path

import click

from wordkin.options import table_options
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.registry import Store, parse_ref
from wordkin_app.cli.output import model_option, printable, shared_options, show, table


@click.command()
@click.argument("file", type=Path, required=False)
@click.option("--key-column", metavar="NAME", help="The column of the items' ids, as the log has them.")
@click.option("--encoding", default="utf-8", show_default=True)
@click.option("--delimiter", help="What parts the cells, or `tab` or `space`.  [default: worked out]")
@click.option("--header/--no-header", default=None, help="Without one, the columns are 1, 2 and so on.")
@click.option("--show", "key", metavar="KEY", help="Show one item.")
@model_option
@shared_options
def items(
    file: Path | None,
    key_column: str | None,
    encoding: str,
    delimiter: str | None,
    header: bool | None,
    key: str | None,
    model: str,
    models: str | None,
    json: bool,
) -> None:
    """Replace a model's catalogue with a table, or with no FILE describe it."""
    catalogue = StoredCatalogue(Store(models), parse_ref(model)[0])
    if file:
        loaded = catalogue.replace(file, key_column, table_options(encoding, delimiter, header))
        show(json, loaded, lambda: printable(loaded["message"]))
    elif key is not None:
        item = catalogue.item(key)
        show(json, item, lambda: table(item["fields"].items()))
    else:
        summary = catalogue.summary()
        show(json, summary, lambda: table([("items", f"{summary['items']:,}"), *summary["fields"].items()]))
