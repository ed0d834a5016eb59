"""A model's catalogue."""

import click

from wordkin.catalogue import KINDS, SchemaOptions
from wordkin.options import table_options
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.downloads import downloaded
from wordkin.store.registry import Store, parse_ref
from wordkin.tables.sql import given_or_query
from wordkin_app.cli.output import model_option, printable, shared_options, show, table


@click.command()
@click.argument("file", required=False)
@click.option("--sql", metavar="QUERY", help="A DuckDB query, in place of FILE.")
@click.option("--key-column", metavar="NAME", help="The column of the items' ids, as the log has them.")
@click.option("--kind", "kinds", multiple=True, metavar="NAME=KIND", help=f"{', '.join(KINDS)}. Repeat it for each.")
@click.option("--title-column", metavar="NAME", help="The field that people know an item by.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The mark before decimals.")
@click.option("--new-ids", is_flag=True, help="Take it although the live version has almost none of its keys.")
@click.option("--encoding", default="utf-8", show_default=True)
@click.option("--delimiter", help="What parts the cells, or `tab` or `space`.  [default: worked out]")
@click.option("--header/--no-header", default=None, help="Without one, the columns are 1, 2 and so on.")
@click.option("--show", "key", metavar="KEY", help="Show one item.")
@model_option
@shared_options
def items(
    file: str | None,
    sql: str | None,
    key_column: str | None,
    kinds: tuple[str, ...],
    title_column: str | None,
    decimal: str | None,
    new_ids: bool,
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
    if file or sql is not None:
        schema = SchemaOptions(key_column, dict(kind.rpartition("=")[::2] for kind in kinds), title_column, decimal)
        options = table_options(encoding, delimiter, header)
        with downloaded(given_or_query(file, sql)) as local:
            loaded = catalogue.replace(local, schema, options, new_ids=new_ids)
        show(json, loaded, lambda: printable(loaded["message"]))
    elif key is not None:
        item = catalogue.item(key)
        show(json, item, lambda: table(item["fields"].items()))
    else:
        summary = catalogue.summary()
        rows = [("items", f"{summary['items']:,}"), ("key", summary["key_column"]), ("title", summary["title_column"])]
        show(
            json, summary, lambda: table([*rows, ("decimal", summary["decimal"]), ("", ""), *summary["fields"].items()])
        )
